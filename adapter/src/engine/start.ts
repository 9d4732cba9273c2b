// Loads the core, and connects it to the page's tools and location.

import type { Core } from '../../core/pkg/core_bg.js';
import { awaitContext, findContext } from '../runtime/context.js';
import type { Declarations } from '../runtime/declarations.js';
import { Runtime } from '../runtime/runtime.js';
import { waitForInitialTools, watchTools } from '../runtime/tools.js';
import { pageTitle } from '../widget/title.js';
import { loadCore, publishTools } from './core.js';
import { Driver, type DriverDeps } from './driver.js';

const TITLE_DELAY_MS = 500;

export interface EngineDeps extends Omit<DriverDeps, 'runtime' | 'relist'> {
  readonly declarations: Declarations;
  /** A client may be waiting to list the page's tools. */
  readonly isResuming: boolean;
}

/** The core is not awake yet. Undefined once `signal` aborts. */
export async function startEngine(deps: EngineDeps): Promise<Driver | undefined> {
  const { options, signal } = deps;
  const context = options.modelContext ?? findContext() ?? (await awaitContext(signal));
  if (!context) return undefined;
  const runtime = new Runtime(context, options.policy, deps.declarations);
  const [core] = await Promise.all([loadCore(options), deps.isResuming && waitForInitialTools(runtime)]);
  let run = (action: (core: Core) => void): void => action(core);
  const relist = await watchTools(runtime, signal, (tools) => run(() => publishTools(core, tools)));
  if (signal.aborted) return undefined;
  const driver = new Driver(core, { ...deps, runtime, relist });
  run = (action) => driver.round(action);
  reportLocation(driver, signal);
  return driver;
}

/** Gives the core the page's URL and title, now and whenever the document's head changes. */
function reportLocation(driver: Driver, signal: AbortSignal): void {
  const report = (): void =>
    driver.round((core) => core.set_location(location.origin + location.pathname, pageTitle()));
  // Some pages animate their title.
  let timer: number | undefined;
  const observer = new MutationObserver(() => {
    timer ??= setTimeout(() => {
      timer = undefined;
      report();
    }, TITLE_DELAY_MS);
  });
  observer.observe(document.head, { subtree: true, childList: true, characterData: true });
  signal.addEventListener('abort', () => observer.disconnect());
  report();
}
