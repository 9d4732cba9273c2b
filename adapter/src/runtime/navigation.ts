// A tool that navigates answers with where it went. Its answer waits until the page leaves, so that
// the client's next request finds the new page and not this one.

import { findNavigationApi } from './moves.js';
import type { Output } from './result.js';

/** A form's submission starts in a later task. */
const FORM_TIMEOUT_MS = 200;

interface Run {
  readonly settle: (output: Output | undefined) => void;
  /** What the handler returned, while that is held back. */
  output?: Output;
  /** The target of a navigation that began after the handler started. */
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
    this.#api?.addEventListener('navigate', (event) => this.#onNavigate(event), { signal });
    // It was cancelled, or the page's router took it over.
    for (const type of ['navigateerror', 'currententrychange'])
      this.#api?.addEventListener(type, () => this.#onCancel(), { signal });
    window.addEventListener('pageswap', ({ activation }) => this.#onPageSwap(activation?.entry.url), {
      signal,
    });
  }

  /** Runs `handler`, and calls `settle` once. It holds a result back for at most `timeoutMs`. */
  async run(
    handler: () => Promise<Output | undefined>,
    timeoutMs: number,
    settle: Run['settle'],
  ): Promise<void> {
    const run: Run = { settle };
    const [path, entry] = [location.pathname, this.#api?.currentEntry?.key];
    this.#runs.add(run);
    run.output = await handler();
    if (run.output?.mayNavigate) await waitUntil(run, () => run.destination !== undefined, FORM_TIMEOUT_MS);
    if (run.destination) await waitUntil(run, () => run.destination === undefined, timeoutMs);

    if (run.destination) this.#end(run, `The page is on its way to ${run.destination}.`);
    else if (location.pathname === path || this.#api?.currentEntry?.key === entry) this.#end(run);
    else {
      await this.#relist();
      this.#end(run, `The page went to ${withoutQuery(location.href)}.`);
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
          : destination === withoutQuery(location.href);
        const next = isFollowed ? 'List its tools again.' : 'This page sleeps until its tab comes back.';
        this.#end(run, `The page went to ${destination}. ${next}`);
      } else if (output) this.#end(run);
    }
  }

  #onNavigate({ destination, downloadRequest, navigationType, userInitiated }: NavigateEvent): void {
    if (destination.sameDocument || downloadRequest !== null || navigationType === 'reload') return;
    if (!destination.url.startsWith('http')) return;
    for (const run of this.#runs) {
      run.destination = withoutQuery(destination.url);
      run.isCause = !userInitiated && this.#runs.size === 1;
      run.wake?.();
    }
  }

  #onCancel(): void {
    for (const run of this.#runs) {
      run.destination = undefined;
      run.wake?.();
    }
  }

  /** `url` is the target after any redirects. */
  #onPageSwap(url: string | null | undefined): void {
    for (const run of this.#runs) if (url && run.destination) run.destination = withoutQuery(url);
  }

  #end(run: Run, note?: string): void {
    const { output, settle } = run;
    if (this.#runs.delete(run))
      settle(output && note ? { ...output, text: `${output.text}\n${note}` } : output);
  }
}

function waitUntil(run: Run, holds: () => boolean, timeoutMs: number): Promise<void> {
  return new Promise((done) => {
    setTimeout(done, timeoutMs);
    // Later, because a navigation that replaces another first cancels that one.
    run.wake = () => setTimeout(() => holds() && done());
    run.wake();
  });
}

/** A query or a fragment may hold a secret. */
function withoutQuery(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}
