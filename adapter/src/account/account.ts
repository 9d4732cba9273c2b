// Watches for signs that someone else is signed in. The page is then asked, or else its room is held.

import { type Core, Hold } from '../../core/pkg/core_bg.js';
import { Announcements } from './announcements.js';
import { identify, type Identity, namesAccount, SIGNED_OUT, type Source } from './identity.js';
import { accountRisks, isFromHistory, type TabHistory } from './tab-history.js';

/** How long after a password a sign-in may still follow. */
const SIGN_IN_MS = 300_000;

/** What a page knew about the account as it left. It is stored, so the field names must stay. */
export interface AccountCheckpoint {
  readonly announcement: string;
  /** The count of `accountRisks`. */
  readonly doubts: number;
}

export class Account {
  readonly #announcements: Announcements;
  readonly #history: TabHistory;
  #source: Source;
  #current: string | undefined;
  /** A tab can announce a sign-out before the server has carried it out, so the page is asked once more. */
  #asksAgain = false;
  #passwordAt = -Infinity;

  constructor({ account, pageToken }: Source, history: TabHistory, signal: AbortSignal) {
    this.#history = history;
    this.#source = { account, pageToken };
    this.#announcements = new Announcements(history, () => this.#isUnnamed(), signal);
    // A page without a runtime, such as a sign-in page, never dials, so it announces its account now. A string is
    // announced now too, so that a room which was shared while another account was signed in resumes held.
    if (!this.#canAsk())
      this.identify().then(
        ({ account }) => this.#setCurrent(account),
        () => undefined,
      );
  }

  /** `round` runs an event in the core, after it has checked for announcements. */
  watch(round: (event: (core: Core) => void) => void, signal: AbortSignal): void {
    this.#announcements.onUnread(() => round(() => undefined), signal);
    const onForeground = (): void => {
      if (this.#canAsk() && !document.hidden) round((core) => core.ask_account());
    };
    window.addEventListener('focus', onForeground, { signal });
    document.addEventListener('visibilitychange', onForeground, { signal });
    this.#history.onPassword(() => {
      this.#passwordAt = Date.now();
      if (this.#canAsk()) round((core) => core.doubt_account());
      else if (this.#isUnnamed()) {
        this.#announcements.seek();
        round((core) => core.hold(Hold.Password));
      }
    }, signal);
  }

  /** Whether another tab has announced something. */
  hasAnnouncement(): boolean {
    return this.#announcements.hasUnread();
  }

  handleAnnouncement(core: Core): void {
    this.#announcements.markRead();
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
    this.#setCurrent(account);
  }

  /** Whether the page must be asked again before its next call. Call it once after each answer. */
  needsRecheck(): boolean {
    const asksAgain = this.#asksAgain;
    this.#asksAgain = false;
    // A token costs a request, so it is fetched for each call only where someone may be signing in.
    const maySignIn = Date.now() < this.#passwordAt + SIGN_IN_MS;
    return this.#canAsk() && (asksAgain || maySignIn || !this.#source.pageToken);
  }

  /** A string still names whoever has just left, so the page names nobody from here on. */
  signOut(): void {
    if (!this.#canAsk()) this.#source = {};
    this.#announcements.announce(SIGNED_OUT);
  }

  checkpoint(): AccountCheckpoint {
    return { announcement: this.#announcements.position, doubts: accountRisks().count };
  }

  /** The page takes over a room from one that knew `before`. `isRestored` if it comes from the back and forward cache. */
  resume(core: Core, before: AccountCheckpoint | undefined, isRestored: boolean): void {
    this.#announcements.seek(before?.announcement);
    const { count, cause } = accountRisks();
    // A string is current only in a page that has just come from the server.
    const isStale = !this.#canAsk() && namesAccount(this.#source) && (isRestored || isFromHistory());
    if (count !== (before?.doubts ?? 0) && (this.#isUnnamed() || isStale))
      core.hold(cause === 'password' ? Hold.Password : Hold.Away);
    if (this.hasAnnouncement()) this.handleAnnouncement(core);
  }

  #setCurrent(account: string): void {
    const hasChanged = account !== this.#current && account !== this.#announcements.lastAccount();
    if (hasChanged && account.startsWith(SIGNED_OUT)) this.#announcements.announce(account);
    this.#current = account;
  }

  #canAsk(): boolean {
    return typeof (this.#source.pageToken ?? this.#source.account) === 'function';
  }

  #isUnnamed(): boolean {
    return !this.#source.pageToken && this.#source.account === undefined;
  }
}
