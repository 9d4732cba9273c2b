// Watches for signs that someone else is signed in. The page is then asked, or else its room is held.

import { type Core, Hold } from '../../core/pkg/core_bg.js';
import { originStorage } from '../util/storage.js';
import { type Identity, namesAccount } from './identity.js';
import type { SignIn } from './sign-in.js';
import { accountRisks, isFromHistory, navigationEntry, type TabHistory } from './tab-history.js';

/** How long after a password a sign-in may still follow. */
const SIGN_IN_MS = 300_000;

/** What a page knew about the account as it left. It is stored, so the field names must stay. */
export interface AccountCheckpoint {
  readonly announcement: string;
  /** The count of `accountRisks`. */
  readonly doubts: number;
}

export class Account {
  readonly #signIn: SignIn;
  readonly #history: TabHistory;
  readonly #changed: (core: Core) => void;
  /** A tab can announce a sign-out before the server has carried it out, so the page is asked once more. */
  #asksAgain = false;
  #passwordAt = -Infinity;
  /** The page is an old copy, and the tab has been elsewhere since it was made. */
  #isOldCopy = false;
  /** The page's function gives the same answer as before another tab named someone else, so it may be a cached one. */
  #isContradicted = false;

  /** `changed` runs in the round of each answer of the page. */
  constructor(signIn: SignIn, history: TabHistory, changed: (core: Core) => void) {
    this.#signIn = signIn;
    this.#history = history;
    this.#changed = changed;
  }

  /** The page's last answer. */
  get name(): string | undefined {
    return this.#signIn.account;
  }

  /** Whether the page names an account that may no longer be the one that is signed in. */
  get isDoubted(): boolean {
    return namesAccount(this.#signIn.source) && (this.#isOldCopy || this.#differsFromAnnounced());
  }

  /** Whether the server may have switched the user on the way to a page that cannot tell. */
  get wasRedirected(): boolean {
    return this.#signIn.isUnnamed && Boolean(navigationEntry()?.redirectCount);
  }

  /** `round` runs an event in the core, after it has checked for announcements. */
  watch(round: (event: (core: Core) => void) => void, signal: AbortSignal): void {
    const signIn = this.#signIn;
    signIn.announcements.onUnread(() => round(() => undefined), signal);
    const onForeground = (): void => {
      if (signIn.canAsk && !document.hidden) round((core) => core.ask_account());
    };
    window.addEventListener('focus', onForeground, { signal });
    document.addEventListener('visibilitychange', onForeground, { signal });
    this.#history.onPassword(() => {
      this.#passwordAt = Date.now();
      if (signIn.canAsk) round((core) => core.doubt_account());
      else if (signIn.isUnnamed) {
        signIn.announcements.seek();
        round((core) => core.hold(Hold.Password));
      }
    }, signal);
  }

  /** Whether another tab has announced something. */
  hasAnnouncement(): boolean {
    return this.#signIn.announcements.hasUnread();
  }

  handleAnnouncement(core: Core): void {
    this.#signIn.announcements.markRead();
    if (this.#signIn.canAsk) {
      this.#asksAgain = true;
      core.ask_account();
    } else if (this.#hasSignIn()) {
      core.hold(Hold.OtherTab);
      if (this.name !== undefined) this.#changed(core);
    }
  }

  identify(): Promise<Identity> {
    return this.#signIn.identify();
  }

  /** Gives the core the answer of `identify`. */
  accept(core: Core, { account, token }: Identity): void {
    if (account !== this.name) this.#isContradicted = false;
    core.set_account(account, token);
    this.#signIn.setAccount(account);
    if (this.#asksAgain) this.#compareWithAnnounced(core);
    this.#changed(core);
  }

  /** Whether the page must be asked again before its next call. Call it once after each answer. */
  needsRecheck(): boolean {
    const asksAgain = this.#asksAgain;
    this.#asksAgain = false;
    // A token costs a request, so it is fetched for each call only where someone may be signing in.
    const maySignIn = Date.now() < this.#passwordAt + SIGN_IN_MS;
    return this.#signIn.canAsk && (asksAgain || maySignIn || !this.#signIn.source.pageToken);
  }

  checkpoint(): AccountCheckpoint {
    return { announcement: this.#signIn.announcements.position, doubts: accountRisks().count };
  }

  /** The page takes over a room from one that knew `before`. `isRestored` if it comes from the back and forward cache. */
  resume(core: Core, before: AccountCheckpoint | undefined, isRestored: boolean): void {
    const { announcements, canAsk, isUnnamed, source } = this.#signIn;
    // Without a room to judge, it goes on from where the page loaded.
    if (before) announcements.seek(before.announcement);
    const { count, cause } = accountRisks();
    // A string is current only in a page that has just come from the server.
    const isStale = !canAsk && namesAccount(source) && (isRestored || isFromHistory());
    if (count !== (before?.doubts ?? 0) && (isUnnamed || isStale)) {
      core.hold(cause === 'password' ? Hold.Password : Hold.Away);
      this.#isOldCopy ||= isStale && before !== undefined;
    }
    // Between two pages, only localStorage could have kept another tab's announcement.
    const mayHaveMissed = before && !canAsk && this.#hasSignIn() && !originStorage.hasRoom();
    if (mayHaveMissed || this.hasAnnouncement()) this.handleAnnouncement(core);
  }

  #compareWithAnnounced(core: Core): void {
    const wasContradicted = this.#isContradicted;
    this.#isContradicted = this.#differsFromAnnounced();
    if (this.#isContradicted) core.hold(Hold.OtherTab);
    // A page that is still loading may name nobody for a moment. But if the hold is gone, someone went on meanwhile.
    else if (wasContradicted && !core.lift(Hold.OtherTab)) core.hold(Hold.OtherTab);
  }

  #differsFromAnnounced(): boolean {
    return (this.#signIn.announcements.lastAccount() ?? this.name) !== this.name;
  }

  #hasSignIn(): boolean {
    const { account, pageToken } = this.#signIn.source;
    return pageToken !== undefined || account !== false;
  }
}
