// Counts the page's moves. Rewriting the URL only to save a view is not a move.

import { publicAddress } from './address.js';

/** Coordinates, as maps put them into a path: `@48.1,11.5,12z`, or `48.1,11.5`. */
const COORDINATES = /\/(@-?[\d.]+|-?\d+\.\d+),-?\d+(\.\d+)?[^/#]*/g;

/** Parameters such as `id`, `draft_id` and `draftId`. */
const IDS = /(?<=[?&#])(([\w-]*[_-])?id|\w*I[dD])=[^&#]*/g;

const HASH_ROUTE = /^#!?\/[^?]*/;

/** A page's own `var navigation` can shadow it. */
export function findNavigationApi(): Navigation | undefined {
  const { navigation } = window as { navigation?: unknown };
  return navigation instanceof EventTarget ? (navigation as Navigation) : undefined;
}

interface Position {
  readonly entry: NavigationHistoryEntry | null | undefined;
  /** An entry that replaces another has its key. */
  readonly key: string | undefined;
  readonly url: string;
  readonly address: string;
  readonly route: string;
  readonly hasState: boolean;
}

export class MoveCounter {
  readonly #api = findNavigationApi();
  #last = this.#read();
  #moves = 0;

  /** Calls `listener` when the URL changes. */
  onChange(listener: () => void, signal: AbortSignal): void {
    this.#api?.addEventListener('currententrychange', listener, { signal });
    window.addEventListener('popstate', listener, { signal });
    // Without the Navigation API, a router's changes have no event.
    for (const name of this.#api ? [] : (['pushState', 'replaceState'] as const)) {
      const change = history[name].bind(history);
      history[name] = (...values) => {
        change(...values);
        if (!signal.aborted) listener();
      };
    }
  }

  /** What callers may know of the URL, as of the last read of `moves`. */
  get address(): string {
    return this.#last.address;
  }

  /** Differs when a router shows another route, which may be in the fragment. As of the last read of `moves`. */
  get route(): string {
    return this.#last.route;
  }

  /** How often the page has moved, up to this moment. Without the Navigation API, every change of URL counts. */
  get moves(): number {
    // Each change of URL makes a new entry, and each call asks this several times.
    if (this.#last.entry && this.#last.entry === this.#api?.currentEntry) return this.#moves;
    const [before, now] = [this.#last, this.#read()];
    this.#last = now;
    const isSameEntry = now.key === before.key;
    if (now.url === before.url) {
      // A router can keep what it shows in the entry's state alone.
      if (!isSameEntry && (now.hasState || before.hasState)) this.#moves++;
    } else if (!this.#api || !isSameEntry || routeOf(now.url) !== routeOf(before.url)) this.#moves++;
    return this.#moves;
  }

  /** For a move that the page's own URL does not show. */
  countMove(): void {
    this.#moves++;
  }

  #read(): Position {
    const entry = this.#api?.currentEntry;
    const { href: url, pathname, hash } = location;
    const route = pathname.replace(COORDINATES, '') + (HASH_ROUTE.exec(hash)?.[0] ?? '');
    return {
      entry,
      key: entry?.key,
      url,
      address: publicAddress(url),
      route,
      hasState: history.state !== null,
    };
  }
}

/** The parts of a URL that say what is shown: its path, a router's path in the fragment, and any ids in a query. */
function routeOf(url: string): string {
  const { pathname, hash } = new URL(url);
  const [hashRoute = ''] = HASH_ROUTE.exec(hash) ?? [];
  const path = (pathname + hashRoute).replace(COORDINATES, '').replace(/\/(?=#|$)/g, '');
  return [path, ...(url.match(IDS) ?? [])].join(' ');
}
