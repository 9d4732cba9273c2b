import type { AccountCheckpoint } from '../account/account.js';
import type { TabHistory } from '../account/tab-history.js';
import type { Options } from '../options.js';
import { storageKey, tabStorage } from '../util/storage.js';

/** The browser's state as the page left. */
export interface Departure extends AccountCheckpoint {
  readonly tab: string;
  readonly url: string;
}

export interface ResumeSnapshot {
  /** The core's state. */
  readonly bytes: Uint8Array;
  /** Version 0.1.0 saved none. */
  readonly departure: Departure | undefined;
}

/**
 * Where a page that leaves saves what it needs to resume. Taking the snapshot removes it, so it is used
 * once. If storage is blocked or full, a reload starts a new room.
 */
export class ResumeStorage {
  readonly #options: Options;
  readonly #history: TabHistory;
  /** Whether this page has ever saved a snapshot. */
  hasSaved = false;

  constructor(options: Options, history: TabHistory) {
    this.#options = options;
    this.#history = history;
  }

  get tabId(): string {
    return this.#history.id;
  }

  take(): ResumeSnapshot | undefined {
    const text = tabStorage.getText(this.key());
    const departure = tabStorage.get(this.#departureKey()) as Departure | undefined;
    tabStorage.remove(this.key());
    tabStorage.remove(this.#departureKey());
    // A duplicate of a tab has copies of its snapshots, and must not use them.
    if (text === undefined || (departure && departure.tab !== this.tabId)) return undefined;
    return { bytes: Uint8Array.from(text, (character) => character.charCodeAt(0)), departure };
  }

  save(snapshot: ResumeSnapshot | undefined): void {
    if (!snapshot) return;
    const text = Array.from(snapshot.bytes, (byte) => String.fromCharCode(byte)).join('');
    if (tabStorage.setText(this.key(), text)) {
      tabStorage.replace(this.#departureKey(), snapshot.departure);
      this.hasSaved = true;
    } else console.warn('Tabwire: cannot write to sessionStorage, so a reload will start a new room.');
  }

  key(): string {
    const { relay, follow } = this.#options;
    return storageKey(`${relay}:${follow === 'origin' ? '*' : location.pathname}`);
  }

  #departureKey(): string {
    return `${this.key()}:circumstances`;
  }
}
