import type { Core } from '../core/pkg/core_bg.js';
import { Account } from './account.js';
import { ceilingWarner } from './ceiling.js';
import { awaitContext, findContext } from './context.js';
import { loadCore, publishTools } from './core.js';
import { Driver } from './driver.js';
import { type Circumstances, type Mark, MarkSlot } from './mark.js';
import type { Options } from './options.js';
import { Records } from './record/index.js';
import type { Note } from './record/note.js';
import { asParsed } from './result.js';
import { Runtime } from './runtime.js';
import { Store } from './store.js';
import { arrive, leave, tabId } from './tab-history.js';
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
  readonly #account: Account;
  readonly #ended = new AbortController();
  #driver: Driver | undefined;
  /** The mark, from when it is taken until the core has loaded. */
  #mark: Mark | undefined;
  /** From when this page last left. */
  #circumstances: Circumstances | undefined;
  /** The event by which the page left, until it is back. */
  #leftBy: string | undefined;
  /** Set if the page pauses or resumes before the core has loaded. */
  #earlyPause: boolean | undefined;
  /** What the page has published before the core has loaded, as JSON. */
  #earlyState: string | undefined;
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
    this.#account = new Account(options);
    arrive();
    this.#mark = this.#takeMark();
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
    if (!this.act((core) => (core.publish_state(json), true))) this.#earlyState = json;
  }

  signOut(): void {
    this.#account.signOut();
    if (this.#leftBy) this.#slot.take();
    this.#mark = this.#earlyState = undefined;
    this.act((core) => (core.sign_out(), true));
  }

  close(): boolean {
    if (this.#ended.signal.aborted) return false;
    this.#ended.abort();
    leave();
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
      // A later script of the page may be its polyfill.
      const complain = (): unknown => findContext() ?? this.#fail(NO_RUNTIME);
      if (document.readyState === 'complete') complain();
      else window.addEventListener('load', complain, { signal });
      context = await awaitContext(signal);
      if (!context) return;
    }
    this.store.update(() => ({ link: 'connecting', error: null }));
    const runtime = new Runtime(context, options.policy);
    const [core] = await Promise.all([loadCore(options), this.#mark && firstTools(runtime)]);
    const relist = await followTools(runtime, signal, (tools) => {
      if (this.#driver) this.#driver.round(() => publishTools(core, tools));
      else publishTools(core, tools);
    });
    if (signal.aborted) return;

    const snapshot = (): State => {
      const state = JSON.parse(core.snapshot()) as State;
      return {
        ...state,
        pendingConfirms: state.pendingConfirms.map(withParsedArguments),
        proposals: state.proposals.map(withParsedArguments),
        // The core reports only the fields that a ceiling can tighten.
        policy: { ...options.policy, ...state.policy },
      };
    };
    const note = (note: Note): void => {
      if (note.type === 'record') this.#isInSession = note.session !== null;
      this.records.note(note);
    };
    this.store.subscribe(({ roster }) => core.knows_roster() && this.records.follow(roster));
    const changed = (isRoutine: boolean): void => this.store.update(snapshot, isRoutine);
    const account = this.#account;
    const identified = (name: string): void => this.records.showThoseOf(name);
    this.#driver = new Driver(core, { options, account, runtime, signal, relist, identified, note, changed });
    this.#watchPlace(this.#driver);
    if (!this.#leftBy) this.#wake(this.#driver, false);
  }

  /** A duplicate of this tab has copies of its marks, which are not its own. */
  #takeMark(): Mark | undefined {
    const mark = this.#slot.take();
    return (mark?.circumstances?.tab ?? tabId()) === tabId() ? mark : undefined;
  }

  #wake(driver: Driver, isRestored: boolean): void {
    const [seed = 0, ...id] = crypto.getRandomValues(new Uint32Array(4));
    const before = this.#mark?.circumstances ?? this.#circumstances;
    driver.round((core) => {
      core.wake(this.#mark?.bytes, id.map((part) => part.toString(36)).join(''), seed);
      if (before && before.url !== location.href) core.moved();
      this.#account.resume(core, before, isRestored);
      if (this.#earlyState !== undefined) core.publish_state(this.#earlyState);
      if (this.#earlyPause !== undefined) core.pause(this.#earlyPause);
    });
    this.#mark = this.#earlyPause = this.#earlyState = undefined;
  }

  #suspend(isLeaving: boolean): Mark | undefined {
    const bytes = this.#driver?.suspend(isLeaving);
    this.#circumstances = { ...this.#account.known(), tab: tabId(), url: location.href };
    return bytes && { bytes, circumstances: this.#circumstances };
  }

  #watchLife(): void {
    let retry: number | undefined;
    const goAway = ({ type }: Event): void => {
      clearTimeout(retry);
      const wasAway = this.#leftBy !== undefined;
      if (type === 'pagehide') leave();
      if (this.#leftBy !== 'pagehide') this.#leftBy = type;
      if (wasAway) return;
      this.#slot.save(this.#mark ?? this.#suspend(type === 'pagehide'));
      this.records.save();
    };
    const comeBack = (triesLeft: number, isRestored: boolean): void => {
      if (this.#ended.signal.aborted) return;
      this.#mark = this.#takeMark();
      // A later page took the room along. One from the cache is shown before that has left its mark.
      if (!this.#mark && this.#slot.hasSaved && triesLeft > 0) {
        retry = setTimeout(() => comeBack(triesLeft - 1, isRestored), MARK_RETRY_MS);
        return;
      }
      this.#leftBy = undefined;
      this.records.load();
      if (this.#driver) this.#wake(this.#driver, isRestored);
    };
    const onReturn = (leftBy: string) => (event: Event) => {
      if (this.#leftBy !== leftBy) return;
      clearTimeout(retry);
      const isRestored = (event as Partial<PageTransitionEvent>).persisted === true;
      // Chromium gives this event the time at which its navigation began.
      if (isRestored) arrive(event.timeStamp);
      comeBack(MARK_TRIES, isRestored);
    };
    const { signal } = this.#ended;
    window.addEventListener('pagehide', goAway, { signal });
    window.addEventListener('pageshow', onReturn('pagehide'), { signal });
    document.addEventListener('freeze', goAway, { signal });
    document.addEventListener('resume', onReturn('freeze'), { signal });
    // The wait between dials grows to 30 s, and a hidden tab's timers may take a minute.
    const hurry = (): boolean => this.act((core) => core.dial_now());
    window.addEventListener('online', hurry, { signal });
    document.addEventListener('visibilitychange', () => document.hidden || hurry(), { signal });
  }

  #watchPlace(driver: Driver): void {
    const report = (): void =>
      driver.round((core) => core.set_place(location.origin + location.pathname, pageTitle()));
    // Some pages animate their title.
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

function withParsedArguments<T extends { arguments: string }>(call: T): T {
  return { ...call, arguments: asParsed(call.arguments) };
}

/** A listener that puts each error on the console once, however often the link fails for it. */
function errorLogger(): (state: State) => void {
  let told: string | null = null;
  return ({ error }) => {
    if (error && error !== told) console.error('%s', `Tabwire: ${error}`);
    told = error;
  };
}
