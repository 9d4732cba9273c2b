import type { Core } from '../../core/pkg/core_bg.js';
import { Account } from '../account/account.js';
import type { Driver } from '../engine/driver.js';
import { startEngine } from '../engine/start.js';
import type { Options } from '../options.js';
import type { Store } from '../page/store.js';
import type { PageWatch } from '../page/watch.js';
import { Records } from '../record/index.js';
import { ceilingWarner } from './console.js';
import { Lifecycle } from './lifecycle.js';
import { readState } from './read-state.js';
import { ResumeStorage } from './resume.js';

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

  constructor(options: Options, page: PageWatch, store: Store) {
    const { signal } = this.#closed;
    const storage = new ResumeStorage(options, page.history);
    this.store = store;
    this.store.subscribe(ceilingWarner(options.policy, () => this.#isInSession));
    this.records = new Records(
      () => `${storage.key()}:records`,
      (records) => this.store.set({ records }),
    );
    this.records.warnOnLeaving(signal);
    this.#account = new Account(options, page.history, signal);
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
    this.#start(options, page).catch((error: unknown) => {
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

  async #start(options: Options, { declarations }: PageWatch): Promise<void> {
    const driver = await startEngine({
      options,
      declarations,
      account: this.#account,
      signal: this.#closed.signal,
      isResuming: this.#lifecycle.isResuming,
      identified: (account) => this.records.setAccount(account),
      note: (note) => {
        if (note.type === 'record') this.#isInSession = note.session !== null;
        this.records.note(note);
      },
      changed: (core, isRoutine) => this.store.update(() => readState(core, options.policy), isRoutine),
    });
    if (!driver) return;
    this.#driver = driver;
    driver.round((core) =>
      this.store.subscribe(({ roster }) => core.knows_roster() && this.records.follow(roster)),
    );
    this.#lifecycle.start(driver);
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
