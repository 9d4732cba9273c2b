import type { Catalog, Listing } from './catalog.js';
import { unwatched } from './tasks.js';

/** Long enough for a framework to register again what it has just unregistered. */
const SETTLE_MS = 20;
/** The relay limits frames. */
const MIN_GAP_MS = 200;
/** A page has registered its first tools once it has loaded and been quiet this long. */
const QUIET_MS = 250;
/** Calls wait only 3 s for a page that reloads. */
const FIRST_TOOLS_TIMEOUT_MS = 1000;

/** For a page that resumes a room, where a client may be waiting to list its tools. */
export async function waitForInitialTools(catalog: Catalog): Promise<void> {
  const waiting = new AbortController();
  const { signal } = waiting;
  await new Promise((done) => {
    let timer: number | undefined;
    const restart = (): void => {
      clearTimeout(timer);
      if (document.readyState === 'complete') timer = setTimeout(done, QUIET_MS);
    };
    catalog.addEventListener('change', restart, { signal });
    window.addEventListener('load', restart, { signal });
    restart();
    setTimeout(done, FIRST_TOOLS_TIMEOUT_MS);
  });
  waiting.abort();
}

/** Publishes the page's tools after each burst of changes, and at once on request. */
export class ToolPublisher {
  readonly #catalog: Catalog;
  readonly #publish: (listing: Listing) => void;
  #changes = 0;
  #publishedChanges = 0;
  #names = new Set<string>();
  #additions = 0;
  /** One listing at a time, so that an older one never lands last. */
  #turn: Promise<unknown> = Promise.resolve();
  #listedAt = -Infinity;
  #timer: number | undefined;

  constructor(catalog: Catalog, publish: (listing: Listing) => void, signal: AbortSignal) {
    this.#catalog = catalog;
    this.#publish = publish;
    catalog.addEventListener('change', () => this.#onChange(), { signal });
    signal.addEventListener('abort', () => clearTimeout(this.#timer));
  }

  /** How often the tools may have changed. */
  get changes(): number {
    return this.#changes;
  }

  /** How many listings have had a tool that the one before lacked. */
  get additions(): number {
    return this.#additions;
  }

  get isStale(): boolean {
    return this.#publishedChanges !== this.#changes;
  }

  publishNow(): Promise<void> {
    const published = this.#turn.then(() => this.#list());
    this.#turn = published.catch(() => undefined);
    return published;
  }

  async #list(): Promise<void> {
    const changes = this.#changes;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      const listing = await this.#catalog.list();
      const names = listing.tools.map(({ name }) => name);
      if (names.some((name) => !this.#names.has(name))) this.#additions++;
      this.#names = new Set(names);
      this.#publish(listing);
    } finally {
      this.#publishedChanges = changes;
      this.#listedAt = performance.now();
    }
  }

  #onChange(): void {
    this.#changes++;
    const delay = Math.max(SETTLE_MS, this.#listedAt + MIN_GAP_MS - performance.now());
    this.#timer ??= unwatched(() => setTimeout(() => void this.publishNow().catch(reportError), delay));
  }
}
