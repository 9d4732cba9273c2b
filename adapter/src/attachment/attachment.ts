import type { Core } from '../../core/pkg/core_bg.js';
import { Account } from '../account/account.js';
import { loadCore, publishTools, readState } from '../engine/core.js';
import { Driver } from '../engine/driver.js';
import type { Options } from '../options.js';
import { Records } from '../record/index.js';
import { awaitContext, findContext } from '../runtime/context.js';
import { Runtime } from '../runtime/runtime.js';
import { waitForInitialTools, watchTools } from '../runtime/tools.js';
import { pageTitle } from '../widget/title.js';
import { ceilingWarner, errorLogger } from './console.js';
import { Lifecycle } from './lifecycle.js';
import { ResumeStorage } from './resume.js';
import { Store } from './store.js';

const NO_RUNTIME =
  'This browser has no WebMCP (document.modelContext). Load a polyfill, which needs https or localhost.';
const TITLE_DELAY_MS = 500;

/** What one call of `attach` makes. It loads the core, and connects it to the page's tools, state and records. */
export class Attachment {
  readonly store: Store;
  readonly records: Records;
  readonly #account: Account;
  readonly #lifecycle: Lifecycle;
  readonly #closed = new AbortController();
  #driver: Driver | undefined;
  /** What the page has asked for before the core loaded. `state` is JSON. */
  #pending: { paused?: boolean; state?: string } = {};
  #isInSession = false;

  constructor(options: Options) {
    const { signal } = this.#closed;
    const storage = new ResumeStorage(options);
    this.store = new Store(options.policy);
    this.store.subscribe(ceilingWarner(options.policy, () => this.#isInSession));
    this.store.subscribe(errorLogger());
    this.records = new Records(
      () => `${storage.key()}:records`,
      (records) => this.store.set({ records }),
    );
    this.records.warnOnLeaving(signal);
    this.#account = new Account(options, signal);
    this.#lifecycle = new Lifecycle({
      storage,
      account: this.#account,
      records: this.records,
      signal,
      onWake: (core) => this.#applyPending(core),
    });
    // The wait between dials grows to 30 s, and a hidden tab's timers may take a minute.
    const dialNow = (): boolean => this.act((core) => core.dial_now());
    window.addEventListener('online', dialNow, { signal });
    document.addEventListener('visibilitychange', () => document.hidden || dialNow(), { signal });
    this.#start(options).catch((error: unknown) => {
      if (!signal.aborted) this.#fail(error instanceof Error ? error.message : String(error));
    });
  }

  /** Runs `action` in a round of the core. Undefined before the core has loaded, and after `close`. */
  run<T>(action: (core: Core) => T): T | undefined {
    return this.#closed.signal.aborted ? undefined : this.#driver?.round(action);
  }

  /** As `run`, but false without a core. */
  act(action: (core: Core) => boolean): boolean {
    return this.run(action) ?? false;
  }

  pause(paused: boolean): boolean {
    if (this.#driver || this.#closed.signal.aborted) return this.act((core) => core.pause(paused));
    this.#pending.paused = paused;
    return true;
  }

  publish(json: string): void {
    if (this.#driver) this.run((core) => core.publish_state(json));
    else this.#pending.state = json;
  }

  signOut(): void {
    this.#account.signOut();
    this.#lifecycle.discardSnapshot();
    this.#pending.state = undefined;
    this.run((core) => core.sign_out());
  }

  close(): boolean {
    if (this.#closed.signal.aborted) return false;
    this.#closed.abort();
    this.#lifecycle.close();
    if (this.#driver) {
      this.#driver.close();
      this.records.close();
    } else {
      this.records.save();
      this.store.update(() => ({ link: 'closed' }));
    }
    return true;
  }

  async #start(options: Options): Promise<void> {
    const { signal } = this.#closed;
    const context = options.modelContext ?? findContext() ?? (await this.#awaitPolyfill());
    if (!context) return;
    this.store.update(() => ({ link: 'connecting', error: null }));
    const runtime = new Runtime(context, options.policy);
    const [core] = await Promise.all([
      loadCore(options),
      this.#lifecycle.isResuming && waitForInitialTools(runtime),
    ]);
    const relist = await watchTools(runtime, signal, (tools) => {
      if (this.#driver) this.#driver.round(() => publishTools(core, tools));
      else publishTools(core, tools);
    });
    if (signal.aborted) return;

    this.store.subscribe(({ roster }) => core.knows_roster() && this.records.follow(roster));
    this.#driver = new Driver(core, {
      options,
      account: this.#account,
      runtime,
      signal,
      relist,
      identified: (account) => this.records.setAccount(account),
      note: (note) => {
        if (note.type === 'record') this.#isInSession = note.session !== null;
        this.records.note(note);
      },
      changed: (isRoutine) => this.store.update(() => readState(core, options.policy), isRoutine),
    });
    reportLocation(this.#driver, signal);
    this.#lifecycle.start(this.#driver);
  }

  /** A later script of the page may be its polyfill, so there is no error until the page has loaded. */
  #awaitPolyfill(): Promise<object | undefined> {
    const { signal } = this.#closed;
    const failIfMissing = (): unknown => findContext() ?? this.#fail(NO_RUNTIME);
    if (document.readyState === 'complete') failIfMissing();
    else window.addEventListener('load', failIfMissing, { signal });
    return awaitContext(signal);
  }

  #applyPending(core: Core): void {
    const { state, paused } = this.#pending;
    this.#pending = {};
    if (state !== undefined) core.publish_state(state);
    if (paused !== undefined) core.pause(paused);
  }

  #fail(error: string): void {
    this.store.update(() => ({ link: 'idle', error }));
  }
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
