// How the tabs of an origin tell each other of a sign-in or a sign-out.
//
// localStorage reaches a tab that was loading or asleep at the time, and can be read without waiting for an
// event. A BroadcastChannel reaches the open tabs even when localStorage is full or blocked.

import { originStorage, storageKey } from '../util/storage.js';
import { SIGNED_OUT } from './identity.js';
import { lastPassword, type TabHistory } from './tab-history.js';

const KEY = storageKey('account');

interface Announcement {
  readonly count: number;
  readonly account: string;
}

type Message = Announcement | 'password';

const stored = (): Announcement | undefined => originStorage.get(KEY) as Announcement | undefined;

export class Announcements {
  readonly #channel = openChannel();
  readonly #includesPasswords: () => boolean;
  /** What localStorage held when it was last read. */
  #position: string;
  #hasUnreadMessage = false;
  /** The last account that was sent or received on the channel. */
  #broadcastAccount: string | undefined;

  /** While `includesPasswords` is true, a password that is entered in another tab counts as an announcement. */
  constructor(history: TabHistory, includesPasswords: () => boolean, signal: AbortSignal) {
    this.#includesPasswords = includesPasswords;
    this.#position = this.#storedPosition();
    this.#channel?.addEventListener('message', ({ data }) => this.#receive(data as Message), { signal });
    history.onPassword(() => {
      // Only as a fallback, because a message evicts this origin's pages from the back and forward cache.
      if (!lastPassword()) this.#channel?.postMessage('password');
    }, signal);
  }

  /** What has been read so far. Give it to `seek` after a reload. */
  get position(): string {
    return this.#position;
  }

  /** By default, skips all that localStorage holds. */
  seek(position = this.#storedPosition()): void {
    this.#position = position;
  }

  lastAccount(): string | undefined {
    return stored()?.account ?? this.#broadcastAccount;
  }

  announce(account: string): void {
    const announcement: Announcement = { count: (stored()?.count ?? 0) + 1, account };
    originStorage.replace(KEY, announcement);
    this.#channel?.postMessage(announcement);
    this.#broadcastAccount = account;
    this.seek();
  }

  /** It reads localStorage each time, because the `storage` event can come after a call has started. */
  hasUnread(): boolean {
    return this.#hasUnreadMessage || this.#storedPosition() !== this.#position;
  }

  markRead(): void {
    this.#hasUnreadMessage = false;
    this.seek();
  }

  onUnread(listener: () => void, signal: AbortSignal): void {
    const check = (): void => {
      if (this.hasUnread()) listener();
    };
    window.addEventListener('storage', check, { signal });
    this.#channel?.addEventListener('message', check, { signal });
  }

  #receive(message: Message): void {
    if (message === 'password') {
      this.#hasUnreadMessage ||= this.#includesPasswords();
      return;
    }
    const isStored = JSON.stringify(message) === JSON.stringify(stored());
    // A tab without localStorage announces its account at each load. A sign-out always counts.
    const isRepeat = message.account === this.lastAccount() && message.account !== SIGNED_OUT;
    this.#hasUnreadMessage ||= !isStored && !isRepeat;
    this.#broadcastAccount = message.account;
  }

  #storedPosition(): string {
    return [originStorage.getText(KEY), this.#includesPasswords() && lastPassword()].join();
  }
}

function openChannel(): BroadcastChannel | undefined {
  try {
    return new BroadcastChannel(KEY);
  } catch {
    // A browser that blocks storage may refuse this too.
    return undefined;
  }
}
