// What the page gives to `registerTool`. Every runtime loses some of it: hints, a thrown message, or
// the end of a handler whose tool is unregistered. So the adapter watches from the moment that it loads.

import { findContext, onContext } from './context.js';
import { isObject } from '../util/validate.js';

export interface Described {
  readonly title?: unknown;
  readonly description?: unknown;
  readonly inputSchema?: unknown;
  readonly annotations?: Readonly<Record<string, unknown>>;
}

export interface Hints {
  readonly readOnly: boolean;
  readonly consequential: boolean;
  readonly debugging: boolean;
}

/** One registration, as it was when it was made. */
export interface Declaration {
  readonly text: string;
  readonly hints: Hints;
  readonly signal: AbortSignal | undefined;
  /** The runtime rejected it. */
  isRefused?: boolean;
}

/** One of the adapter's own calls, on its way through the runtime to the handler. */
export interface Interception {
  readonly name: string;
  readonly inputJson: string;
  readonly run: (declaration: Declaration, handler: () => unknown) => unknown;
}

type Register = (this: unknown, tool: unknown, ...rest: unknown[]) => unknown;

const watched = new WeakSet<object>();
const interceptions = new Set<Interception>();
/** By name, oldest first. There are several only while the runtime has yet to answer. */
const registrations = new Map<string, Declaration[]>();

const isWatched = (context: object): boolean => watched.has(context);

/** Undefined if the tool is gone, or was registered before the adapter could see it. */
function declarationOf(name: string): Declaration | undefined {
  return registrations.get(name)?.at(-1);
}

function allDeclarations(): Map<string, readonly Declaration[]> {
  return new Map(registrations);
}

/** Returns a function that gives up waiting for the call. */
function intercept(call: Interception): () => void {
  interceptions.add(call);
  return () => interceptions.delete(call);
}

export function textOf({ title, description, inputSchema }: Described): string {
  return JSON.stringify([title ?? '', description, inputSchema]);
}

export function hintsOf({ annotations }: Described): Hints {
  return {
    readOnly: Boolean(annotations?.readOnlyHint),
    consequential: Boolean(annotations?.consequentialHint) || Boolean(annotations?.destructiveHint),
    debugging: Boolean(annotations?.debugging),
  };
}

function watch(context: { registerTool?: Register }): void {
  const { registerTool } = context;
  if (watched.has(context) || typeof registerTool !== 'function') return;
  watched.add(context);
  Reflect.set(context, 'registerTool', function (this: unknown, tool: unknown, ...rest: unknown[]) {
    const current = findContext() ?? context;
    // @mcp-b/global has put its wrapper in front of this runtime, and passes on less than it was given.
    if (current !== context) watch(current);
    const register = (given: unknown): unknown => registerTool.call(this, given, ...rest);
    return current === context && isObject(tool) ? declare(tool, rest[0], register) : register(tool);
  });
}

function declare(tool: object, options: unknown, register: (tool: object) => unknown): unknown {
  // Read by name, since an instance of a class has them on its prototype.
  const { name, title, description, inputSchema, annotations, execute } = tool as Described & {
    name?: unknown;
    execute?: (...input: unknown[]) => unknown;
  };
  const copy = { ...tool, name, title, description, inputSchema, annotations };
  if (typeof name !== 'string' || typeof execute !== 'function') return register(tool);
  const { signal } = Object(options) as { signal?: AbortSignal };
  let declaration: Declaration;
  try {
    declaration = { text: textOf(copy), hints: hintsOf(copy), signal };
  } catch {
    // Its schema is not JSON, and the runtime has the better error for that.
    return register(tool);
  }

  const result = register({
    ...copy,
    execute(this: unknown, ...input: unknown[]) {
      const handler = (): unknown => execute.apply(this, input);
      const call = [...interceptions].find(
        (it) => it.name === name && it.inputJson === JSON.stringify(input[0]),
      );
      return call && interceptions.delete(call) ? call.run(declaration, handler) : handler();
    },
  });

  const change = (update: (all: Declaration[]) => Declaration[]): void => {
    const all = update(registrations.get(name) ?? []);
    if (all.length > 0) registrations.set(name, all);
    else registrations.delete(name);
  };
  const remove = (): void => change((all) => all.filter((it) => it !== declaration));
  change((all) => [...all, declaration]);
  signal?.addEventListener('abort', remove, { once: true });
  const outcome = Promise.resolve(result).then(
    (value: unknown) => {
      change((all) => all.slice(Math.max(0, all.indexOf(declaration))));
      return value;
    },
    (error: unknown) => {
      declaration.isRefused = !signal?.aborted;
      remove();
      throw error;
    },
  );
  return result instanceof Promise ? outcome : result;
}

export interface Declarations {
  readonly isWatched: typeof isWatched;
  readonly declarationOf: typeof declarationOf;
  readonly allDeclarations: typeof allDeclarations;
  readonly intercept: typeof intercept;
}

/** Call it once, as the adapter loads. Each file of the adapter has its own copy of a module, so pass the result on. */
export function watchDeclarations(): Declarations {
  onContext(watch);
  return { isWatched, declarationOf, allDeclarations, intercept };
}
