// A tool that navigates answers with where it went. Its answer waits until the page leaves, so that
// the client's next request finds the new page and not this one.

import { findNavigationApi } from './place.js';
import type { Output } from './result.js';

/** A form's submission starts in a later task. */
const FORM_PATIENCE_MS = 200;

interface Run {
  readonly settle: (output: Output | undefined) => void;
  /** What the handler returned, while that is held back. */
  output?: Output;
  /** Where the page has set out for since the handler started. */
  destination?: string;
  /** Script started that navigation, and no other handler was running. */
  isCause?: boolean;
  /** Called when `destination` changes. */
  wake?: () => void;
}

export class Navigations {
  readonly #runs = new Set<Run>();
  readonly #follows: boolean;
  readonly #relist: () => Promise<void>;
  /** Without the Navigation API, results are only passed on. */
  readonly #api = findNavigationApi();

  constructor(follows: boolean, relist: () => Promise<void>, signal: AbortSignal) {
    this.#follows = follows;
    this.#relist = relist;
    this.#api?.addEventListener('navigate', (event) => this.#setOut(event), { signal });
    // It was cancelled, or the page's router took it over.
    for (const type of ['navigateerror', 'currententrychange'])
      this.#api?.addEventListener(type, () => this.#stay(), { signal });
    window.addEventListener('pageswap', ({ activation }) => this.#arrive(activation?.entry.url), { signal });
  }

  /** Runs `handler`, and calls `settle` once. It holds a result back for at most `patienceMs`. */
  async run(
    handler: () => Promise<Output | undefined>,
    patienceMs: number,
    settle: Run['settle'],
  ): Promise<void> {
    const run: Run = { settle };
    const [path, entry] = [location.pathname, this.#api?.currentEntry?.key];
    this.#runs.add(run);
    run.output = await handler();
    if (run.output?.mayNavigate) await waitUntil(run, () => run.destination !== undefined, FORM_PATIENCE_MS);
    if (run.destination) await waitUntil(run, () => run.destination === undefined, patienceMs);

    if (run.destination) this.#end(run, `The page is on its way to ${run.destination}.`);
    else if (location.pathname === path || this.#api?.currentEntry?.key === entry) this.#end(run);
    else {
      await this.#relist();
      this.#end(run, `The page went to ${plain(location.href)}.`);
    }
  }

  /** The page stops now: it is leaving, or else frozen or detached. */
  flush(isLeaving: boolean): void {
    for (const run of this.#runs) {
      const { destination, output, isCause } = run;
      if (isLeaving && destination && (output || isCause)) {
        run.output ??= { text: 'The tool had not returned when the page left.', failed: false };
        const isFollowed = this.#follows
          ? destination.startsWith(`${location.origin}/`)
          : destination === plain(location.href);
        const next = isFollowed ? 'List its tools again.' : 'This page sleeps until its tab comes back.';
        this.#end(run, `The page went to ${destination}. ${next}`);
      } else if (output) this.#end(run);
    }
  }

  #setOut({ destination, downloadRequest, navigationType, userInitiated }: NavigateEvent): void {
    if (destination.sameDocument || downloadRequest !== null || navigationType === 'reload') return;
    if (!destination.url.startsWith('http')) return;
    for (const run of this.#runs) {
      run.destination = plain(destination.url);
      run.isCause = !userInitiated && this.#runs.size === 1;
      run.wake?.();
    }
  }

  #stay(): void {
    for (const run of this.#runs) {
      run.destination = undefined;
      run.wake?.();
    }
  }

  /** After any redirects. */
  #arrive(url: string | null | undefined): void {
    for (const run of this.#runs) if (url && run.destination) run.destination = plain(url);
  }

  #end(run: Run, note?: string): void {
    const { output, settle } = run;
    if (this.#runs.delete(run))
      settle(output && note ? { ...output, text: `${output.text}\n${note}` } : output);
  }
}

function waitUntil(run: Run, holds: () => boolean, patienceMs: number): Promise<void> {
  return new Promise((done) => {
    setTimeout(done, patienceMs);
    // Later, because a navigation that replaces another first cancels that one.
    run.wake = () => setTimeout(() => holds() && done());
    run.wake();
  });
}

/** A query or a fragment may hold a secret. */
function plain(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}
