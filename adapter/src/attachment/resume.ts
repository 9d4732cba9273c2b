import type { AccountCheckpoint } from '../account/account.js';
import type { TabHistory } from '../account/tab-history.js';
import type { Options } from '../options.js';
import { roomKeys } from '../page/saved.js';
import { tabStorage } from '../util/storage.js';

const DEPARTURE = ':circumstances';
const RECORDS = ':records';

/** The browser's state as the page left. */
export interface Departure extends AccountCheckpoint {
  readonly tab: string;
  readonly url: string;
  /** Its `performance.timeOrigin`. */
  readonly page: number;
  readonly follow: Options['follow'];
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

  take(): ResumeSnapshot | undefined {
    // The tab's own room goes before one that 0.1.0 or a frame has left under this path.
    const key = tabStorage.getText(this.#key()) ? this.#key() : this.#find('');
    const text = tabStorage.getText(key);
    const departure = tabStorage.get(key + DEPARTURE) as Departure | undefined;
    tabStorage.remove(key);
    tabStorage.remove(key + DEPARTURE);
    // A duplicate of a tab has copies of its snapshots, and must not use them.
    if (text === undefined || (departure && departure.tab !== this.#history.id)) return undefined;
    return { bytes: Uint8Array.from(text, (character) => character.charCodeAt(0)), departure };
  }

  save(snapshot: ResumeSnapshot | undefined): void {
    if (!snapshot) return;
    const text = Array.from(snapshot.bytes, (byte) => String.fromCharCode(byte)).join('');
    if (tabStorage.setText(this.#key(), text)) {
      tabStorage.replace(this.#key() + DEPARTURE, snapshot.departure);
      this.hasSaved = true;
    } else console.warn('Tabwire: cannot write to sessionStorage, so a reload will start a new room.');
  }

  departure(account: AccountCheckpoint): Departure {
    const { follow } = this.#options;
    return { ...account, tab: this.#history.id, url: location.href, page: performance.timeOrigin, follow };
  }

  /** Where this page stores its records. */
  recordsKey(): string {
    return this.#key() + RECORDS;
  }

  /** Where an earlier page has stored them. */
  savedRecordsKey(): string {
    return this.#find(RECORDS) + RECORDS;
  }

  #key(): string {
    return roomKeys(this.#options).at(-1) as string;
  }

  #find(suffix: string): string {
    return roomKeys(this.#options).find((key) => tabStorage.getText(key + suffix)) ?? this.#key();
  }
}
