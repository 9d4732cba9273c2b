import { Change, type Core, type EffectHandler } from '../../core/pkg/core_bg.js';
import type { Account } from '../account/account.js';
import { steadyNow } from '../util/clock.js';
import { Navigations } from '../runtime/navigation.js';
import type { Options } from '../options.js';
import { MoveCounter } from '../runtime/moves.js';
import type { Note } from '../record/note.js';
import { asParsed, type Output } from '../runtime/result.js';
import type { Runtime } from '../runtime/runtime.js';
import { Socket } from '../transport/socket.js';
import type { Caller, Role } from '../types.js';

/** How long an answer may wait for its navigation. */
const NAVIGATION_TIMEOUT_MS = 5000;

export interface DriverDeps {
  readonly options: Options;
  readonly account: Account;
  readonly runtime: Runtime;
  readonly signal: AbortSignal;
  readonly relist: () => Promise<void>;
  readonly identified: (account: string) => void;
  readonly note: (note: Note) => void;
  /** The state may differ now. It is routine if only calls have moved. */
  readonly changed: (core: Core, isRoutine: boolean) => void;
}

/** Runs the core: gives it the time and each event, and carries out its effects. */
export class Driver implements EffectHandler {
  readonly #navigations: Navigations;
  readonly #core: Core;
  readonly #deps: DriverDeps;
  readonly #socket: Socket;
  readonly #running = new Map<number, AbortController>();
  readonly #moveCounter = new MoveCounter();
  /** How many of the page's moves the core knows of. */
  #moves = 0;
  /** Counts account checks and hang-ups, so that only the latest answer is used. */
  #lastCheck = 0;
  #dialsOnAnswer = false;
  #timer: { at: number; id: number } | undefined;

  constructor(core: Core, deps: DriverDeps) {
    const { options, relist, signal } = deps;
    this.#core = core;
    this.#deps = deps;
    this.#navigations = new Navigations(options.follow === 'origin', relist, signal);
    this.#socket = new Socket(
      options.relay,
      {
        opened: () => this.round(() => core.opened()),
        received: (frame) => this.#round(() => core.receive(frame)),
        closed: (code, reason) => this.round(() => core.closed(code, reason)),
        failed: (why) => this.round(() => core.cannot_link(why)),
      },
      signal,
    );
    this.#moveCounter.onChange(
      () => this.#moveCounter.moves !== this.#moves && this.round(() => undefined),
      signal,
    );
    deps.runtime.onFrameLeft(() => {
      this.#moveCounter.countMove();
      this.round(() => undefined);
    }, signal);
    deps.account.watch((event) => this.round(event), signal);
  }

  round<T>(event: (core: Core) => T): T {
    let result!: T;
    this.#round(() => {
      result = event(this.#core);
      return Change.Anything;
    });
    return result;
  }

  /** Returns the core's resume snapshot. */
  suspend(isLeaving: boolean): Uint8Array | undefined {
    // The relay must know that the page has left before a client can act on its last answer.
    this.#core.begin_to_suspend();
    this.#navigations.flush(isLeaving);
    return this.round((core) => core.suspend());
  }

  close(): void {
    this.#navigations.flush(false);
    this.round((core) => core.close());
  }

  dial(): void {
    this.#dialsOnAnswer = true;
    this.askAccount();
  }

  askAccount(): void {
    const { account, identified } = this.#deps;
    const check = ++this.#lastCheck;
    account.identify().then(
      (identity) => {
        // Another tab's announcement makes the answer out of date, and leads to a new check.
        if (account.hasAnnouncement()) this.round(() => undefined);
        if (check !== this.#lastCheck) return;
        this.round((core) => account.accept(core, identity));
        identified(identity.account);
        if (check !== this.#lastCheck) return;
        if (account.needsRecheck()) this.#core.doubt_account();
        if (this.#dialsOnAnswer) this.#socket.dial();
        this.#dialsOnAnswer = false;
      },
      (error: unknown) => {
        if (check !== this.#lastCheck) return;
        const { message, cause } = error as Error;
        if (cause) console.warn('%s', `Tabwire: ${message} It threw this:`, cause);
        this.round((core) => core.cannot_link(message));
      },
    );
  }

  hangUp(): void {
    this.#lastCheck++;
    this.#dialsOnAnswer = false;
    this.#socket.hangUp();
  }

  send(frame: Uint8Array<ArrayBuffer>): void {
    this.#socket.send(frame);
  }

  // The page's code runs only after the round, since it may well use the handle.
  run(ticket: number, tool: string, input: string, callerJson: string, isBound: boolean): void {
    const { client, role, ...user } = JSON.parse(callerJson) as Caller & { role: Role };
    const { runtime, options } = this.#deps;
    const controller = new AbortController();
    this.#running.set(ticket, controller);
    const moves = this.#moves;
    const handler = (): Promise<Output | undefined> =>
      runtime.run({
        name: tool,
        inputJson: asParsed(input),
        signal: controller.signal,
        caller: { user, client, role },
        isBound,
        hasMoved: () => this.#moveCounter.moves !== moves,
      });
    const timeoutMs = Math.min(NAVIGATION_TIMEOUT_MS, (options.policy.toolTimeouts[tool] ?? Infinity) * 500);
    queueMicrotask(
      () => void this.#navigations.run(handler, timeoutMs, (it) => this.#settle(ticket, tool, it)),
    );
  }

  abort(ticket: number): void {
    queueMicrotask(() => this.#running.get(ticket)?.abort());
  }

  note(json: string): void {
    this.#deps.note(JSON.parse(json) as Note);
  }

  warn(text: string): void {
    console.warn('%s', `Tabwire: ${text}`);
  }

  #settle(ticket: number, tool: string, output: Output | undefined): void {
    const core = this.#core;
    this.#running.delete(ticket);
    if (!output)
      this.warn(`The tool ${tool} was unregistered while it ran, and the runtime hides how it ends.`);
    this.#round(() => {
      if (!output) core.lost_track(ticket);
      else if (output.change) core.did_not_run(ticket, output.change);
      else if (!output.image) core.settled(ticket, output.text, output.failed);
      else core.settled_with_image(ticket, output.text, output.image.mimeType, output.image.data);
      return Change.Calls;
    });
  }

  #round(event: () => Change): void {
    const now = steadyNow();
    this.#core.advance(now);
    const wasDue = this.#pollBrowser() || now >= (this.#timer?.at ?? now);
    const change = event();
    const deadline = this.#core.run_effects(this);
    // Calls mostly push the deadline back. The timer then stays, until a heartbeat moves it.
    const isEarlyEnough = !wasDue && (this.#timer?.at ?? Infinity) <= (deadline ?? 0);
    if (change !== Change.Calls || !isEarlyEnough) this.#setTimer(deadline);
    if (wasDue || change !== Change.Nothing)
      this.#deps.changed(this.#core, !wasDue && change === Change.Calls);
  }

  /** Tells the core what has changed in the browser, for which an event may come late or never. Returns whether anything has. */
  #pollBrowser(): boolean {
    const { account } = this.#deps;
    const { moves } = this.#moveCounter;
    const hasAnnouncement = account.hasAnnouncement();
    const hasMoved = moves !== this.#moves;
    this.#moves = moves;
    if (hasMoved) this.#core.moved();
    if (hasAnnouncement) account.handleAnnouncement(this.#core);
    return hasMoved || hasAnnouncement;
  }

  /** Each heartbeat pushes the deadline back, so on a healthy, idle link the timer never fires. */
  #setTimer(at: number | undefined): void {
    if (at === this.#timer?.at) return;
    clearTimeout(this.#timer?.id);
    const wake = (): void => {
      this.#timer = undefined;
      this.round(() => undefined);
    };
    this.#timer = at === undefined ? undefined : { at, id: setTimeout(wake, at - steadyNow()) };
  }
}
