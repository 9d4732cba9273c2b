// Watches for signs that someone else is signed in. The page is then asked, or else its room is held.

import { type Core, Hold } from '../../core/pkg/core_bg.js';
import { hasRoom, originStorage, storageKey, tabStorage } from '../util/storage.js';
import { type Identity, namesAccount } from './identity.js';
import type { RememberedGrants, RoomGrants } from './remembered.js';
import type { SignIn } from './sign-in.js';
import { accountRisks, isFromHistory, navigationEntry, type TabHistory } from './tab-history.js';

/** How long after a password a sign-in may still follow. */
const SIGN_IN_MS = 300_000;
/** The count of `accountRisks` when a page from the server last named its account in this tab. */
const NAMED_AT_KEY = storageKey('named-at');

/** What a page knew about the account as it left. It is stored, so the field names must stay. */
export interface AccountCheckpoint {
  readonly announcement: string;
  /** The count of `accountRisks`. */
  readonly doubts: number;
  readonly grants?: RoomGrants;
}

export class Account {
  readonly #signIn: SignIn;
  readonly #history: TabHistory;
  readonly #remembered: RememberedGrants;
  /** A tab can announce a sign-out before the server has carried it out, so the page is asked once more. */
  #asksAgain = false;
  #passwordAt = -Infinity;
  /** The page is an old copy, and the tab has been elsewhere since it was made. */
  #isOldCopy = false;
  /** The page's function gives the same answer as before another tab named someone else, so it may be a cached one. */
  #isContradicted = false;
  /** Until the page answers, a room that it has taken over may be another account's. */
  #hasAnswered = false;

  constructor(signIn: SignIn, history: TabHistory, remembered: RememberedGrants) {
    this.#signIn = signIn;
    this.#history = history;
    this.#remembered = remembered;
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
      this.#updateGrants(core);
    }
  }

  identify(): Promise<Identity> {
    return this.#signIn.identify();
  }

  /** Gives the core the answer of `identify`. */
  accept(core: Core, { account, token }: Identity): void {
    if (account !== this.#signIn.account) this.#isContradicted = false;
    core.set_account(account, token);
    this.#signIn.setAccount(account);
    this.#hasAnswered = true;
    if (this.#asksAgain) this.#compareWithAnnounced(core);
    this.#updateGrants(core);
  }

  /** A call has come. The user may have changed in a tab that has no adapter, and only the page can tell. */
  beforeCall(core: Core): void {
    if (this.#signIn.canAsk) core.doubt_account();
  }

  /** Whether the page must be asked again before the relay learns anything new. Call it once after each answer. */
  needsRecheck(): boolean {
    const asksAgain = this.#asksAgain;
    this.#asksAgain = false;
    // A token costs a request, so it is fetched for each change of the page only where someone may be signing in.
    const maySignIn = Date.now() < this.#passwordAt + SIGN_IN_MS;
    return this.#signIn.canAsk && (asksAgain || maySignIn || !this.#signIn.source.pageToken);
  }

  checkpoint(): AccountCheckpoint {
    return {
      announcement: this.#signIn.announcements.position,
      doubts: accountRisks().count,
      grants: this.#remembered.checkpoint(),
    };
  }

  /** The page takes over a room from one that knew `before`. */
  resume(core: Core, before: AccountCheckpoint | undefined): void {
    const { announcements, canAsk, isUnnamed, source } = this.#signIn;
    // Without a room to judge, it goes on from where the page loaded.
    if (before) announcements.seek(before.announcement);
    this.#hasAnswered = false;
    this.#remembered.resume(core, before?.grants);
    const { count, cause } = accountRisks();
    const isString = !canAsk && namesAccount(source);
    // A string is current only in a page that has just come from the server.
    const isStale = isString && (this.#history.isRestored || isFromHistory());
    if (count !== (before?.doubts ?? 0) && (isUnnamed || isStale))
      core.hold(cause === 'password' ? Hold.Password : Hold.Away);
    // A remembered member would come into a new room too, so this does not go by the last room.
    if (isStale) this.#isOldCopy ||= count !== (tabStorage.get(NAMED_AT_KEY) ?? 0);
    else if (isString) tabStorage.replace(NAMED_AT_KEY, count);
    // Between two pages, only localStorage could have kept another tab's announcement.
    const mayHaveMissed = before && !canAsk && this.#hasSignIn() && !hasRoom(originStorage);
    if (mayHaveMissed || this.hasAnnouncement()) this.handleAnnouncement(core);
  }

  #updateGrants(core: Core): void {
    const { account, source } = this.#signIn;
    // The page names an account that may no longer be the one that is signed in.
    const isDoubted = namesAccount(source) && (this.#isOldCopy || this.#differsFromAnnounced());
    if (this.#hasAnswered && account !== undefined) this.#remembered.setAccount(core, account, isDoubted);
  }

  #compareWithAnnounced(core: Core): void {
    const wasContradicted = this.#isContradicted;
    this.#isContradicted = this.#differsFromAnnounced();
    if (this.#isContradicted) core.hold(Hold.OtherTab);
    // A page that is still loading may name nobody for a moment. But if the hold is gone, someone went on meanwhile.
    else if (wasContradicted && !core.lift(Hold.OtherTab)) core.hold(Hold.OtherTab);
  }

  #differsFromAnnounced(): boolean {
    const { account, announcements } = this.#signIn;
    return (announcements.lastAccount() ?? account) !== account;
  }

  #hasSignIn(): boolean {
    const { account, pageToken } = this.#signIn.source;
    return pageToken !== undefined || account !== false;
  }
}
