import type { Known } from './account.js';
import type { Options } from './options.js';
import { load, save } from './storage.js';

/** What was so in the browser as the page left. A mark of 0.1.0 has none. */
export interface Circumstances extends Known {
  readonly tab: string;
  readonly url: string;
}

export interface Mark {
  /** The core's. */
  readonly bytes: Uint8Array;
  readonly circumstances: Circumstances | undefined;
}

/**
 * Where a page that leaves saves what it needs to resume. Taking the mark removes it, so it is used
 * once. Where storage is blocked or full, a reload starts a new room.
 */
export class MarkSlot {
  readonly #options: Options;
  /** Whether this page has ever left a mark. */
  hasSaved = false;

  constructor(options: Options) {
    this.#options = options;
  }

  take(): Mark | undefined {
    try {
      const saved = sessionStorage.getItem(this.key());
      const circumstances = load('sessionStorage', this.#circumstancesKey()) as Circumstances | undefined;
      sessionStorage.removeItem(this.key());
      save('sessionStorage', this.#circumstancesKey(), undefined);
      if (saved === null) return undefined;
      return { bytes: Uint8Array.from(saved, (character) => character.charCodeAt(0)), circumstances };
    } catch {
      return undefined;
    }
  }

  save(mark: Mark | undefined): void {
    if (!mark) return;
    try {
      sessionStorage.setItem(
        this.key(),
        Array.from(mark.bytes, (byte) => String.fromCharCode(byte)).join(''),
      );
      save('sessionStorage', this.#circumstancesKey(), mark.circumstances);
      this.hasSaved = true;
    } catch {
      console.warn('Tabwire: cannot write to sessionStorage, so a reload will start a new room.');
    }
  }

  key(): string {
    return `tabwire:v1:${this.#name()}`;
  }

  #circumstancesKey(): string {
    return `${this.#name()}:circumstances`;
  }

  #name(): string {
    return `${this.#options.relay}:${this.#options.follow === 'origin' ? '*' : location.pathname}`;
  }
}
