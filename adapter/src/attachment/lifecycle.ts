import type { Core } from '../../core/pkg/core_bg.js';
import type { Account } from '../account/account.js';
import type { Driver } from '../engine/driver.js';
import type { Options } from '../options.js';
import type { Records } from '../record/index.js';
import type { Departure, ResumeSnapshot, ResumeStorage } from './resume.js';

const SNAPSHOT_RETRIES = 40;
const SNAPSHOT_RETRY_MS = 50;

type LeaveEvent = 'pagehide' | 'freeze';

export interface LifecycleDeps {
  readonly options: Options;
  readonly storage: ResumeStorage;
  readonly account: Account;
  readonly records: Records;
  readonly signal: AbortSignal;
  /** Runs within the round in which the core wakes. */
  readonly onWake: (core: Core) => void;
}

/** Suspends the core when the page is hidden for a navigation or frozen, and wakes it when the page is back. */
export class Lifecycle {
  readonly #deps: LifecycleDeps;
  #driver: Driver | undefined;
  /** From when it is taken out of storage until the core wakes. */
  #snapshot: ResumeSnapshot | undefined;
  #lastDeparture: Departure | undefined;
  /** Set while the page is away. */
  #leftBy: LeaveEvent | undefined;
  #retry: number | undefined;

  constructor(deps: LifecycleDeps) {
    const { storage, records, signal } = deps;
    this.#deps = deps;
    this.#snapshot = storage.take();
    records.load(storage.savedRecordsKey());
    window.addEventListener('pagehide', () => this.#leave('pagehide'), { signal });
    window.addEventListener('pageshow', (event) => this.#return('pagehide', event), { signal });
    document.addEventListener('freeze', () => this.#leave('freeze'), { signal });
    document.addEventListener('resume', (event) => this.#return('freeze', event), { signal });
  }

  /** Whether the core will wake into an earlier page's room. */
  get isResuming(): boolean {
    return this.#snapshot !== undefined;
  }

  /** The core has loaded. */
  start(driver: Driver): void {
    this.#driver = driver;
    if (!this.#leftBy) this.#wake(false);
  }

  /** Drops the saved room, so that it is not resumed. */
  discardSnapshot(): void {
    if (this.#leftBy) this.#deps.storage.take();
    this.#snapshot = undefined;
  }

  /** Saves the room for the next attachment, as if the page had been left. */
  handOver(): void {
    this.#leave('pagehide');
  }

  close(): void {
    // If the core never loaded, the room is still there for the next attachment.
    if (!this.#driver) this.#deps.storage.save(this.#snapshot);
  }

  #leave(type: LeaveEvent): void {
    clearTimeout(this.#retry);
    const wasAway = this.#leftBy !== undefined;
    if (this.#leftBy !== 'pagehide') this.#leftBy = type;
    if (wasAway) return;
    this.#deps.storage.save(this.#snapshot ?? this.#suspend(type === 'pagehide'));
    this.#deps.records.save();
  }

  #suspend(isLeaving: boolean): ResumeSnapshot | undefined {
    const bytes = this.#driver?.suspend(isLeaving);
    this.#lastDeparture = this.#deps.storage.departure(this.#deps.account.checkpoint());
    return bytes && { bytes, departure: this.#lastDeparture };
  }

  #return(leftBy: LeaveEvent, event: Event): void {
    if (this.#leftBy !== leftBy) return;
    clearTimeout(this.#retry);
    const isRestored = (event as Partial<PageTransitionEvent>).persisted === true;
    this.#resume(isRestored, SNAPSHOT_RETRIES);
  }

  #resume(isRestored: boolean, retries: number): void {
    const { storage, records, signal } = this.#deps;
    if (signal.aborted) return;
    this.#snapshot = storage.take();
    // A later page took the room over, and a page from the cache is shown before that one has saved it.
    if (!this.#snapshot && storage.hasSaved && retries > 0) {
      this.#retry = setTimeout(() => this.#resume(isRestored, retries - 1), SNAPSHOT_RETRY_MS);
      return;
    }
    this.#leftBy = undefined;
    records.load(storage.savedRecordsKey());
    this.#wake(isRestored);
  }

  #wake(isRestored: boolean): void {
    const { options, account } = this.#deps;
    this.#driver?.round((core) => {
      const [seed = 0, ...id] = crypto.getRandomValues(new Uint32Array(4));
      const departure = this.#snapshot?.departure ?? this.#lastDeparture;
      const follows = options.follow === 'origin' && departure?.follow !== 'path';
      const isNewPage = !isRestored && departure?.page !== performance.timeOrigin;
      const visitId = id.map((part) => part.toString(36)).join('');
      core.wake(this.#snapshot?.bytes, visitId, seed, follows, isNewPage && account.wasRedirected);
      this.#snapshot = undefined;
      if (departure && departure.url !== location.href) core.moved();
      account.resume(core, departure);
      this.#deps.onWake(core);
    });
  }
}
