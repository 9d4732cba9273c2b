import type { Listing, Runtime } from './runtime.js';

/** Long enough for a framework to register again what it has just unregistered. */
const SETTLE_MS = 20;
/** The relay limits frames. */
const MIN_GAP_MS = 200;

const sleep = (ms: number): Promise<void> => new Promise((done) => setTimeout(done, ms));

/** Publishes the page's tools now, and after each burst of changes. */
export function followTools(
  runtime: Runtime,
  signal: AbortSignal,
  publish: (listing: Listing) => void,
): Promise<void> {
  const list = async (): Promise<void> => publish(await runtime.list());
  const first = list();
  // One listing at a time, so that an older one never lands last.
  let turn = first.catch(() => undefined);
  let isDue = false;
  const relist = async (): Promise<void> => {
    await sleep(SETTLE_MS);
    isDue = false;
    await list().catch(reportError);
    await sleep(MIN_GAP_MS);
  };
  runtime.onChange(() => {
    if (!isDue) turn = turn.then(relist);
    isDue = true;
  }, signal);
  return first;
}
