// Who the page says is signed in, and telling the origin's other tabs so. A page without a room does this too.

import { originStorage } from '../util/storage.js';
import { Announcements } from './announcements.js';
import { identify, type Identity, SIGNED_OUT, type Source } from './identity.js';
import { rememberedKeys } from './remembered-keys.js';
import { isFromHistory, type TabHistory } from './tab-history.js';

export class SignIn {
  readonly announcements: Announcements;
  source: Source;
  /** The page's last answer. */
  account: string | undefined;
  /** The last answer that named somebody. A page may learn that its user has left before it calls `signOut`. */
  #lastUser: string | undefined;

  constructor({ account, pageToken }: Source, history: TabHistory, signal: AbortSignal) {
    this.source = { account, pageToken };
    this.announcements = new Announcements(history, () => this.isUnnamed, signal);
  }

  get canAsk(): boolean {
    return typeof (this.source.pageToken ?? this.source.account) === 'function';
  }

  get isUnnamed(): boolean {
    return !this.source.pageToken && this.source.account === undefined;
  }

  identify(): Promise<Identity> {
    return identify(this.source);
  }

  /** Tells the other tabs without waiting for a dial. */
  announce(): void {
    this.identify().then(
      // A sign-out may have overtaken this answer.
      ({ account }) => this.account ?? this.setAccount(account),
      () => undefined,
    );
  }

  setAccount(account: string): void {
    const isNews = account !== this.account && account !== this.announcements.lastAccount();
    // An old copy of a page may name someone who has left since.
    const isCurrent = this.canAsk || !isFromHistory();
    if (isNews && isCurrent && account.startsWith(SIGNED_OUT)) this.announcements.announce(account);
    this.account = account;
    if (account !== SIGNED_OUT) this.#lastUser = account;
  }

  /** Ends the user's remembered grants, or everybody's if the page has never said who that is. */
  signOut(): void {
    for (const key of rememberedKeys(this.#lastUser)) originStorage.remove(key);
    // A string still names whoever has just left, so the page names nobody from here on.
    if (!this.canAsk) this.source = {};
    this.account = SIGNED_OUT;
    this.announcements.announce(SIGNED_OUT);
  }
}
