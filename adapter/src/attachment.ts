import type { Core } from '../core/pkg/core_bg.js';
import { ceilingWarner } from './ceiling.js';
import { loadCore, publishTools } from './core.js';
import { Driver } from './driver.js';
import { MarkSlot } from './mark.js';
import type { Options } from './options.js';
import { Records } from './record/index.js';
import type { Note } from './record/note.js';
import { awaitContext, findContext, Runtime } from './runtime.js';
import { Store } from './store.js';
import { firstTools, followTools } from './tools.js';
import type { State } from './types.js';
import { pageTitle } from './widget/title.js';

const NO_RUNTIME =
  'This browser has no WebMCP (document.modelContext). Load a polyfill, which needs https or localhost.';
const [MARK_TRIES, MARK_RETRY_MS] = [40, 50];
const TITLE_DELAY_MS = 500;

/** One attachment of a page: loads the core, and keeps it told of the page's tools, place and life. */
export class Attachment {
  readonly store: Store;
  readonly records: Records;
  readonly #slot: MarkSlot;
  readonly #ended = new AbortController();
  #driver: Driver | undefined;
  /** The mark, from when it is taken until the core has loaded. */
  #mark: Uint8Array | undefined;
  #isAway = false;
  /** Set if the page pauses or resumes before the core has loaded. */
  #earlyPause: boolean | undefined;
  /** What the page last published, as JSON. */
  #published = '';
  #isInSession = false;

  constructor(options: Options) {
    this.store = new Store(options.policy);
    this.store.subscribe(ceilingWarner(options.policy, () => this.#isInSession));
    this.#slot = new MarkSlot(options);
    this.records = new Records(
      () => `${this.#slot.key()}:records`,
      (records) => this.store.set({ records }),
    );
    this.records.warnOnLeaving(this.#ended.signal);
    this.store.subscribe(errorLogger());
    this.#mark = this.#slot.take();
    this.records.load();
    this.#watchLife();
    this.#start(options).catch((error: unknown) => {
      if (!this.#ended.signal.aborted) this.#fail(error instanceof Error ? error.message : String(error));
    });
  }

  /** False while there is no core to act on. */
  act(action: (core: Core) => boolean): boolean {
    return !this.#ended.signal.aborted && (this.#driver?.round(action) ?? false);
  }

  pause(paused: boolean): boolean {
    if (this.#driver || this.#ended.signal.aborted) return this.act((core) => core.pause(paused));
    this.#earlyPause = paused;
    return true;
  }

  publish(json: string): void {
    this.#published = json;
    this.act((core) => (core.publish_state(json), true));
  }

  close(): boolean {
    if (this.#ended.signal.aborted) return false;
    this.#ended.abort();
    if (this.#driver) {
      this.#driver.close();
      this.records.close();
    } else {
      // It never linked, so the room is still there for the next attachment.
      this.#slot.save(this.#mark);
      this.records.save();
      this.store.update(() => ({ link: 'closed' }));
    }
    return true;
  }

  async #start(options: Options): Promise<void> {
    const { signal } = this.#ended;
    let context = options.modelContext ?? findContext();
    if (!context) {
      this.#fail(NO_RUNTIME);
      context = await awaitContext(signal);
      if (!context) return;
    }
    this.store.update(() => ({ link: 'connecting', error: null }));
    const runtime = new Runtime(context, options.policy);
    const [core] = await Promise.all([loadCore(options), this.#mark && firstTools(runtime)]);
    const relist = await followTools(runtime, signal, (listing) => {
      publishTools(core, listing);
      this.#driver?.round(() => undefined);
    });
    if (signal.aborted) return;

    const snapshot = (): State => {
      const state = JSON.parse(core.snapshot()) as State;
      // The core reports only the fields that a ceiling can tighten.
      return { ...state, policy: { ...options.policy, ...state.policy } };
    };
    const note = (note: Note): void => {
      if (note.type === 'record') this.#isInSession = note.session !== null;
      this.records.note(note);
    };
    this.store.subscribe(({ roster }) => core.knows_roster() && this.records.follow(roster));
    const changed = (isRoutine: boolean): void => this.store.update(snapshot, isRoutine);
    this.#driver = new Driver(core, { options, runtime, signal, relist, note, changed });
    this.#watchPlace(this.#driver);
    if (!this.#isAway) this.#wake(this.#driver);
  }

  #wake(driver: Driver): void {
    const [seed = 0, ...id] = crypto.getRandomValues(new Uint32Array(4));
    driver.round((core) => {
      core.wake(this.#mark, id.map((part) => part.toString(36)).join(''), seed);
      core.publish_state(this.#published);
      if (this.#earlyPause !== undefined) core.pause(this.#earlyPause);
    });
    this.#mark = this.#earlyPause = undefined;
  }

  #watchLife(): void {
    let retry: number | undefined;
    const leave = ({ type }: Event): void => {
      clearTimeout(retry);
      if (this.#isAway) return;
      this.#isAway = true;
      this.#slot.save(this.#mark ?? this.#driver?.suspend(type === 'pagehide'));
      this.records.save();
    };
    const comeBack = (triesLeft: number): void => {
      clearTimeout(retry);
      if (!this.#isAway || this.#ended.signal.aborted) return;
      this.#mark = this.#slot.take();
      // A later page took the room along. One from the cache is shown before that has left its mark.
      if (!this.#mark && this.#slot.hasSaved && triesLeft > 0) {
        retry = setTimeout(() => comeBack(triesLeft - 1), MARK_RETRY_MS);
        return;
      }
      this.#isAway = false;
      this.records.load();
      if (this.#driver) this.#wake(this.#driver);
    };
    const { signal } = this.#ended;
    window.addEventListener('pagehide', leave, { signal });
    window.addEventListener('pageshow', () => comeBack(MARK_TRIES), { signal });
    document.addEventListener('freeze', leave, { signal });
    document.addEventListener('resume', () => comeBack(MARK_TRIES), { signal });
    // The wait between dials grows to 30 s, and a hidden tab's timers may take a minute.
    const hurry = (): boolean => this.act((core) => core.dial_now());
    window.addEventListener('online', hurry, { signal });
    document.addEventListener('visibilitychange', () => document.hidden || hurry(), { signal });
  }

  #watchPlace(driver: Driver): void {
    const report = (): void =>
      driver.round((core) => core.set_place(location.origin + location.pathname, pageTitle()));
    // Some pages animate their title, and the relay limits frames.
    let timer: number | undefined;
    const observer = new MutationObserver(() => {
      timer ??= setTimeout(() => {
        timer = undefined;
        report();
      }, TITLE_DELAY_MS);
    });
    observer.observe(document.head, { subtree: true, childList: true, characterData: true });
    this.#ended.signal.addEventListener('abort', () => observer.disconnect());
    report();
  }

  #fail(error: string): void {
    this.store.update(() => ({ link: 'idle', error }));
  }
}

/** A listener that puts each error on the console once, however often the link fails for it. */
function errorLogger(): (state: State) => void {
  let told: string | null = null;
  return ({ error }) => {
    if (error && error !== told) console.error('%s', `Tabwire: ${error}`);
    told = error;
  };
}
