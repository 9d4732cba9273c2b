// Watches for signs that someone else is signed in. The page is then asked, or else its room is held.

import { type Core, Hold } from '../core/pkg/core_bg.js';
import { findContext } from './context.js';
import { identify, type Identity, namesAccount, SIGNED_OUT, type Source } from './identity.js';
import { load, save } from './storage.js';
import { doubts, isFromHistory, lastPassword, onPassword } from './tab-history.js';

/** How long after a password a sign-in may still follow. */
const SIGN_IN_MS = 300_000;

/** The last account that a tab of this origin announced. It is in localStorage, so a tab that slept finds it too. */
interface Announcement {
  readonly count: number;
  readonly account: string;
}

/** What a page knew as it left. */
export interface Known {
  readonly announcement: string;
  readonly doubts: number;
}

const lastAnnouncement = (): Announcement | undefined =>
  load('localStorage', 'account') as Announcement | undefined;

export class Account {
  #source: Source;
  #current: string | undefined;
  #heard: string;
  /** A tab can announce a sign-out before the server has carried it out, so the page is asked once more. */
  #asksAgain = false;
  #passwordAt = -Infinity;

  constructor({ account, pageToken }: Source) {
    this.#source = { account, pageToken };
    this.#heard = this.#news();
    // A sign-in page has no tools and never dials. A string comes first so that a room which was shared under it,
    // while another account was signed in, resumes held.
    if (!this.#canAsk() || !findContext())
      this.identify().then(
        ({ account }) => this.#take(account),
        () => undefined,
      );
  }

  /** `round` runs an event in the core, after it has looked for news. */
  watch(round: (event: (core: Core) => void) => void, signal: AbortSignal): void {
    window.addEventListener('storage', () => this.hasNews() && round(() => undefined), { signal });
    const inFront = (): void => {
      if (this.#canAsk() && !document.hidden) round((core) => core.ask_account());
    };
    window.addEventListener('focus', inFront, { signal });
    document.addEventListener('visibilitychange', inFront, { signal });
    onPassword(() => {
      this.#passwordAt = Date.now();
      if (this.#canAsk()) round((core) => core.doubt_account());
      else if (this.#isUnnamed()) {
        this.#heard = this.#news();
        round((core) => core.hold(Hold.Password));
      }
    }, signal);
  }

  /** Whether another tab has announced something. */
  hasNews(): boolean {
    return this.#news() !== this.#heard;
  }

  takeNews(core: Core): void {
    this.#heard = this.#news();
    if (this.#canAsk()) {
      this.#asksAgain = true;
      core.ask_account();
    } else if (this.#source.pageToken || this.#source.account !== false) core.hold(Hold.OtherTab);
  }

  identify(): Promise<Identity> {
    return identify(this.#source);
  }

  /** Gives the core the answer of `identify`. */
  accept(core: Core, { account, token }: Identity): void {
    core.set_account(account, token);
    this.#take(account);
  }

  /** Whether the page must be asked again before its next call. Ask it once after each answer. */
  needsAskingAgain(): boolean {
    const asksAgain = this.#asksAgain;
    this.#asksAgain = false;
    // A token costs a request, so it is fetched for each call only where someone may be signing in.
    const maySignIn = Date.now() < this.#passwordAt + SIGN_IN_MS;
    return this.#canAsk() && (asksAgain || maySignIn || !this.#source.pageToken);
  }

  /** A string still names whoever has just left, so the page names nobody from here on. */
  signOut(): void {
    if (!this.#canAsk()) this.#source = {};
    this.#announce(SIGNED_OUT);
  }

  known(): Known {
    return { announcement: this.#heard, doubts: doubts().count };
  }

  /** The page takes over a room from one that knew `before`. `isRestored` if it comes from the back and forward cache. */
  resume(core: Core, before: Known | undefined, isRestored: boolean): void {
    this.#heard = before?.announcement ?? this.#news();
    const { count, cause } = doubts();
    // A string is the server's word only in a page that has just come from the server.
    const isStale = !this.#canAsk() && namesAccount(this.#source) && (isRestored || isFromHistory());
    if (count !== (before?.doubts ?? 0) && (this.#isUnnamed() || isStale))
      core.hold(cause === 'password' ? Hold.Password : Hold.Away);
    if (this.hasNews()) this.takeNews(core);
  }

  #take(account: string): void {
    const isNews = account !== this.#current && account !== lastAnnouncement()?.account;
    if (isNews && account.startsWith(SIGNED_OUT)) this.#announce(account);
    this.#current = account;
  }

  /** What tabs have told each other. A password is news only to a page that names nobody. */
  #news(): string {
    return JSON.stringify([lastAnnouncement(), this.#isUnnamed() && lastPassword()]);
  }

  #announce(account: string): void {
    save('localStorage', 'account', { count: (lastAnnouncement()?.count ?? 0) + 1, account });
    this.#heard = this.#news();
  }

  #canAsk(): boolean {
    return typeof (this.#source.pageToken ?? this.#source.account) === 'function';
  }

  #isUnnamed(): boolean {
    return !this.#source.pageToken && this.#source.account === undefined;
  }
}
