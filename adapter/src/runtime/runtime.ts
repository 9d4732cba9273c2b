// The only module that knows how WebMCP runtimes differ.

import { type Declaration, type Declarations, type Described, hintsOf, textOf } from './declarations.js';
import { freeName } from '../util/names.js';
import { type Change, type Output, readResult, toText } from './result.js';
import type { Policy } from '../types.js';
import type { RelayCaller } from '../webmcp/types.js';

interface Descriptor extends Described {
  readonly name: string;
  /** That of the frame which registered it. */
  readonly window?: Window;
}

interface RunOptions {
  readonly signal: AbortSignal;
  /** Only an in-page server's `mcpContext` reads it. */
  readonly caller: RelayCaller;
}

interface ModelContext extends Partial<EventTarget> {
  /** Set by an in-page server's `mcpContext`. */
  readonly keepsHints?: boolean;
  getTools(): Promise<Descriptor[]>;
  executeTool(tool: Descriptor, input: object, options: RunOptions): Promise<unknown>;
}

export interface Tool {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  /** JSON text, or empty. */
  readonly inputSchema: string;
  readonly readOnly: boolean;
  readonly consequential: boolean;
  readonly untrustedContent: boolean;
}

export interface Call extends RunOptions {
  readonly name: string;
  readonly inputJson: string;
  /** It has waited, so it runs only on the tool as that was described, and only where it was asked. */
  readonly isBound: boolean;
  readonly hasMoved: () => boolean;
}

/** A tool as it was at the last listing. */
interface Listed {
  readonly tool: Tool;
  readonly descriptor: Descriptor;
  readonly declaration: Declaration | undefined;
  readonly formDescription: string | null | undefined;
}

export class Runtime {
  readonly #context: ModelContext;
  readonly #policy: Policy;
  readonly #declarations: Declarations;
  /** Both by the name that clients see. */
  #descriptors = new Map<string, Descriptor>();
  #listed = new Map<string, Listed>();
  readonly #warned = new Set<string>();
  readonly #frames = new EventTarget();
  readonly #frameLeft = (): boolean => this.#frames.dispatchEvent(new Event('pagehide'));

  constructor(context: object, policy: Policy, declarations: Declarations) {
    this.#declarations = declarations;
    this.#context = context as ModelContext;
    this.#policy = policy;
  }

  onChange(listener: () => void, signal: AbortSignal): void {
    this.#context.addEventListener?.('toolchange', listener, { signal });
    // A frame that is removed takes its tools along, with no `toolchange`.
    this.onFrameLeft(listener, signal);
  }

  /** For the frames that have tools. */
  onFrameLeft(listener: () => void, signal: AbortSignal): void {
    this.#frames.addEventListener('pagehide', listener, { signal });
  }

  async list(): Promise<Tool[]> {
    // Before the runtime's list, so that a tool which is replaced meanwhile is seen to have changed.
    const declared = this.#declarations.allDeclarations();
    const all = await Promise.resolve(this.#context.getTools()).catch((cause: unknown) => {
      const hint = 'The polyfill needs the page to be served with the header Origin-Agent-Cluster: ?1.';
      const why =
        (window as { originAgentCluster?: boolean }).originAgentCluster === false ? hint : String(cause);
      throw new Error(`WebMCP refuses to list this page's tools. ${why}`, { cause });
    });
    this.#descriptors = withOwnNames(all, this.#descriptors);
    this.#listed = new Map();
    for (const [name, descriptor] of this.#descriptors) {
      try {
        if (isFramed(descriptor)) descriptor.window.addEventListener('pagehide', this.#frameLeft);
        const registered = this.#isDeclaredHere(descriptor) ? declared.get(name) : undefined;
        const declaration = registered?.filter((it) => !it.isRefused).at(-1);
        const tool = this.#toTool(name, descriptor, declaration);
        const formDescription = formOf(descriptor)?.getAttribute('tooldescription');
        if (tool) this.#listed.set(name, { tool, descriptor, declaration, formDescription });
      } catch (error) {
        console.warn('%s', `Tabwire: The tool "${name}" is left out: ${String(error)}`);
      }
    }
    return [...this.#listed.values()].map(({ tool }) => tool);
  }

  /** Never rejects. Undefined if the runtime gave up on a handler that may still be running. */
  async run(call: Call): Promise<Output | undefined> {
    const { name, inputJson, signal, caller } = call;
    const listed = this.#listed.get(name);
    if (!listed) return notRun('gone');
    const { descriptor } = listed;
    const isOwn = this.#isDeclaredHere(descriptor);
    const earlyChange = changeSince(listed, isOwn ? this.#declarations.declarationOf(name) : undefined, call);
    if (earlyChange) return notRun(earlyChange);

    let change: Change | undefined;
    let handled: Promise<unknown> | undefined;
    const stopIntercepting = this.#declarations.intercept({
      name: isOwn ? name : '',
      inputJson,
      run(declaration, handler) {
        // Chromium starts the handler some tasks later, and takes whichever tool has the name by then.
        change = changeSince(listed, declaration, call);
        if (change) throw new Error('The page has changed.');
        return (handled = new Promise((resolve) => resolve(handler())));
      },
    });
    let note = '';
    // A runtime also rejects when the page resets or removes a form that it has already sent off.
    const onSubmit = (): void => {
      note = 'The form was submitted, so check the page before you repeat it. Then: ';
    };
    const form = formOf(descriptor);
    form?.addEventListener('submit', onSubmit, true);
    try {
      // Some runtimes take an object and others its JSON. This is both.
      const input = Object.defineProperty(JSON.parse(inputJson) as object, Symbol.toPrimitive, {
        value: () => inputJson,
      });
      const running = Promise.resolve(this.#context.executeTool(descriptor, input, { signal, caller }));
      const result = await running.catch(async (error: unknown) => {
        // Chromium hides what a handler threw, and the polyfill abandons one whose tool is unregistered.
        const own = await handled;
        if (handled && isUnregistered(error)) return own;
        throw error;
      });
      // A form that gives no response is about to navigate. Chromium then says null, and the polyfill this.
      if (form && (result === null || result === 'undefined'))
        return { text: 'The form was submitted.', failed: false, mayNavigate: true };
      return readResult(toText(result), this.#policy.imageTools.includes(name));
    } catch (error) {
      if (change) return notRun(change);
      if (isUnregistered(error)) return undefined;
      return { text: note + messageOf(error), failed: true };
    } finally {
      stopIntercepting();
      form?.removeEventListener('submit', onSubmit, true);
    }
  }

  #isDeclaredHere(descriptor: Descriptor): boolean {
    return this.#declarations.isWatched(this.#context) && !isFramed(descriptor);
  }

  /** Undefined for a tool that is not offered. */
  #toTool(name: string, descriptor: Descriptor, declaration: Declaration | undefined): Tool | undefined {
    const { title, description, inputSchema, annotations } = descriptor;
    const hints = [hintsOf(descriptor), declaration?.hints];
    if (hints.some((it) => it?.debugging) && !this.#policy.debuggingTools) return undefined;
    const readOnly = annotations?.readOnlyHint === true;
    const isMarked =
      hints.some((it) => it?.consequential) || this.#policy.consequentialTools.includes(descriptor.name);
    // Every runtime drops `destructiveHint`. It lists no annotations only for a tool that had none.
    const isKnown = Boolean(declaration) || !annotations || this.#context.keepsHints;
    const mayBeConsequential =
      !isMarked && !readOnly && !isKnown && !this.#policy.routineTools.includes(name);
    if (mayBeConsequential) this.#warnOfUnknownHints(name);
    return {
      name,
      title: toText(title ?? ''),
      description: toText(description ?? ''),
      inputSchema: toText(inputSchema ?? ''),
      readOnly,
      consequential: isMarked || mayBeConsequential,
      untrustedContent: annotations?.untrustedContentHint === true,
    };
  }

  #warnOfUnknownHints(name: string): void {
    if (this.#policy.consequential === 'allow' || this.#warned.has(name)) return;
    this.#warned.add(name);
    console.warn(
      '%s',
      `Tabwire: The tool "${name}" counts as consequential, because the adapter did not see it being registered. Load the adapter first, or name the tool in policy.routineTools.`,
    );
  }
}

/** What the core cannot know yet, since a listing takes a moment. `now` is the tool's declaration. */
function changeSince(listed: Listed, now: Declaration | undefined, call: Call): Change | undefined {
  const { tool, descriptor, declaration } = listed;
  if (call.isBound && call.hasMoved()) return 'moved';
  if (!now && declaration) return 'gone';
  const isRedescribed = now
    ? now.text !== (declaration?.text ?? textOf(descriptor))
    : formOf(descriptor)?.getAttribute('tooldescription') !== listed.formDescription;
  if (call.isBound && isRedescribed) return 'changed';
  if (!now || now === declaration) return undefined;
  // Even a call that has not waited was checked only against the hints that were listed.
  const { readOnly, consequential, debugging } = now.hints;
  const wasDebugging = (declaration?.hints ?? hintsOf(descriptor)).debugging;
  const isRiskier =
    (tool.readOnly && !readOnly) || (consequential && !tool.consequential) || (debugging && !wasDebugging);
  return isRiskier ? 'changed' : undefined;
}

const notRun = (change: Change): Output => ({ text: '', failed: true, change });

function isFramed(descriptor: Descriptor): descriptor is Descriptor & { window: Window } {
  return descriptor.window !== undefined && descriptor.window !== window;
}

/** Frames can repeat a name. The page's own tool has it, and a frame's keeps the one that it was first given. */
function withOwnNames(listed: Descriptor[], before: Map<string, Descriptor>): Map<string, Descriptor> {
  const named = new Map<string, Descriptor>();
  const valid = listed.filter((it: Partial<Descriptor> | null) => typeof it?.name === 'string');
  for (const tool of valid) if (!isFramed(tool) && !named.has(tool.name)) named.set(tool.name, tool);
  const newcomers = valid.filter(isFramed).filter((tool) => {
    const [known] = [...before].find(([, it]) => it.window === tool.window && it.name === tool.name) ?? [];
    if (known === undefined || named.has(known)) return true;
    named.set(known, tool);
    return false;
  });
  for (const tool of newcomers) named.set(freeName(tool.name, named), tool);
  return new Map([...named].sort(([a], [b]) => (a < b ? -1 : 1)));
}

function formOf({ name, window }: Descriptor): HTMLFormElement | undefined {
  try {
    return [...(window?.document.forms ?? [])].find((form) => form.getAttribute('toolname') === name);
  } catch {
    // The frame has gone to another origin.
    return undefined;
  }
}

function isUnregistered(error: unknown): boolean {
  return error instanceof DOMException && error.message === 'Tool unregistered';
}

/** Pages also throw plain objects, such as the body of a failed request. */
function messageOf(error: unknown): string {
  const { message } = Object(error) as { message?: unknown };
  try {
    return toText(message ?? error);
  } catch {
    return 'The tool failed.';
  }
}
