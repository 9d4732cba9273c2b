import type { Runtime, Tool } from './runtime.js';

/** Long enough for a framework to register again what it has just unregistered. */
const SETTLE_MS = 20;
/** The relay limits frames. */
const MIN_GAP_MS = 200;
/** A page has registered its first tools once it has loaded and been quiet this long. */
const QUIET_MS = 250;
/** Calls wait only 3 s for a page that reloads. */
const FIRST_TOOLS_TIMEOUT_MS = 1000;

const sleep = (ms: number): Promise<void> => new Promise((done) => setTimeout(done, ms));

/** For a page that resumes a room, where a client may be waiting to list its tools. */
export async function waitForInitialTools(runtime: Runtime): Promise<void> {
  const waiting = new AbortController();
  const { signal } = waiting;
  await new Promise((done) => {
    let timer: number | undefined;
    const restart = (): void => {
      clearTimeout(timer);
      if (document.readyState === 'complete') timer = setTimeout(done, QUIET_MS);
    };
    runtime.onChange(restart, signal);
    window.addEventListener('load', restart, { signal });
    restart();
    setTimeout(done, FIRST_TOOLS_TIMEOUT_MS);
  });
  waiting.abort();
}

/**
 * Publishes the page's tools now, and after each burst of changes. Resolves to a function that asks for one
 * more listing, and resolves once that is published.
 */
export async function watchTools(
  runtime: Runtime,
  signal: AbortSignal,
  publish: (tools: readonly Tool[]) => void,
): Promise<() => Promise<void>> {
  const list = async (): Promise<void> => publish(await runtime.list());
  let next: Promise<void> | undefined;
  const relist = (): Promise<void> => {
    if (next) return next;
    next = queue.then(async () => {
      await sleep(SETTLE_MS);
      next = undefined;
      await list().catch(reportError);
    });
    queue = next.then(() => sleep(MIN_GAP_MS));
    return next;
  };
  runtime.onChange(() => void relist(), signal);
  // One listing at a time, so that an older one never lands last.
  let queue = list();
  await queue;
  return relist;
}
