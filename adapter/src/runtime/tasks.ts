// Sees what a page schedules while a call runs, so that the answer waits for just that, and never for a fixed time.
// The browser has no event for it, so the functions that schedule work are wrapped until the last call has ended.

export type Task =
  | { readonly kind: 'timer'; readonly delayMs: number }
  | { readonly kind: 'frame' | 'request' }
  /** How React and others queue a render. */
  | { readonly kind: 'message' }
  /** A form may have been sent, whose navigation starts in a later task. */
  | { readonly kind: 'form' }
  /** A step through the history. */
  | { readonly kind: 'traversal' }
  /** A router has begun to load a route, and will move the page only once it has. */
  | { readonly kind: 'route' };

export interface TaskListener {
  scheduled(task: Task): void;
  /** For a timer, a frame, a request or a route. */
  ended(task: Task): void;
}

type Method = (...values: unknown[]) => unknown;
/** `original` has its `this` already. */
type Wrapper = (original: Method, ...values: unknown[]) => unknown;

const listeners = new Set<TaskListener>();
const timers = new Map<unknown, Task>();
/** By URL. */
const routes = new Map<string, Task>();
/** Made at the first call, since a server may import this module too. */
let hooks: Hook[] | undefined;
let isOwnWork = false;

function begin(task: Task): Task {
  for (const listener of listeners) listener.scheduled(task);
  return task;
}

function end(task: Task | undefined): void {
  if (task) for (const listener of listeners) listener.ended(task);
}

const setTimer: Wrapper = (original, callback, delay, ...rest) => {
  if (typeof callback !== 'function') return original(callback, delay, ...rest);
  const task = begin({ kind: 'timer', delayMs: Number(delay) || 0 });
  // A fake timer may run it before its id is known.
  let id: unknown = undefined;
  const run = function (this: unknown, ...values: unknown[]): unknown {
    timers.delete(id);
    end(task);
    return Reflect.apply(callback, this, values);
  };
  id = original(run, delay, ...rest);
  timers.set(id, task);
  return id;
};

const clearTimer: Wrapper = (original, id) => {
  end(timers.get(id));
  timers.delete(id);
  return original(id);
};

const requestFrame: Wrapper = (original, callback) => {
  const task = begin({ kind: 'frame' });
  const id = original(callback);
  original(() => end(task));
  return id;
};

const request: Wrapper = (original, ...values) => {
  const task = begin({ kind: 'request' });
  if (values[0] instanceof Request) end(routes.get(values[0].url));
  return Promise.resolve(original(...values)).finally(() => end(task));
};

/** A data router makes a Request for its loaders, which it never fetches. It is the only sign of its work. */
const makeRequest: Wrapper = (original, ...values) => {
  const made = original(...values) as Request;
  // A polyfill's Request keeps a relative URL.
  const { origin, pathname } = new URL(made.url, location.href);
  if (made.method === 'GET' && origin === location.origin && pathname !== location.pathname) {
    end(routes.get(made.url));
    routes.set(made.url, begin({ kind: 'route' }));
  }
  return made;
};

const post: Wrapper = (original, ...values) => {
  // A message with no content only asks for a task.
  if (!values[0]) begin({ kind: 'message' });
  return original(...values);
};

const traverse: Wrapper = (original, ...values) => {
  begin({ kind: 'traversal' });
  return original(...values);
};

/** One function of the browser's. A page may keep the wrapped one, wrap it in turn, or put it back later. */
class Hook {
  readonly #owner: Record<string, unknown>;
  readonly #name: string;
  readonly #wrapper: Wrapper;
  /** By each proxy that this has made. */
  readonly #originals = new WeakMap<object, Method>();
  #latest: { readonly original: Method; readonly proxy: Method } | undefined;

  constructor(owner: object, name: string, wrapper: Wrapper) {
    this.#owner = owner as Record<string, unknown>;
    this.#name = name;
    this.#wrapper = wrapper;
  }

  install(): void {
    // What a page's setter does with a value could not be undone.
    const found = Object.getOwnPropertyDescriptor(this.#owner, this.#name);
    if (!found?.writable || typeof found.value !== 'function') return;
    const original = this.#originals.get(found.value as Method) ?? (found.value as Method);
    if (this.#latest?.original !== original) this.#latest = { original, proxy: this.#proxyFor(original) };
    this.#owner[this.#name] = this.#latest.proxy;
  }

  /** If the page has wrapped the proxy meanwhile, it stays, and passes everything on between calls. */
  remove(): void {
    const original = this.#originals.get(this.#owner[this.#name] as object);
    if (original) Reflect.set(this.#owner, this.#name, original);
  }

  #proxyFor(original: Method): Method {
    // Beneath a page's wrapper there may be an earlier proxy, which must not count the same work again.
    const call = (method: Method, values: unknown[]): unknown =>
      isOwnWork || listeners.size === 0
        ? method(...values)
        : this.#wrapper((...given) => unwatched(() => method(...given)), ...values);
    const proxy = new Proxy(original, {
      apply: (target, self, values: unknown[]) =>
        call((...given) => Reflect.apply(target, self, given), values),
      construct: (target, values: unknown[], type) =>
        call((...given) => Reflect.construct(target, given, type), values) as object,
    });
    this.#originals.set(proxy, original);
    return proxy;
  }
}

const makeHooks = (): Hook[] => [
  new Hook(window, 'setTimeout', setTimer),
  // Either clears a timeout.
  new Hook(window, 'clearTimeout', clearTimer),
  new Hook(window, 'clearInterval', clearTimer),
  new Hook(window, 'requestAnimationFrame', requestFrame),
  new Hook(window, 'fetch', request),
  new Hook(window, 'Request', makeRequest),
  new Hook(MessagePort.prototype, 'postMessage', post),
  ...['back', 'forward', 'go'].map((name) => new Hook(History.prototype, name, traverse)),
];

/** Unlike the wrappers, this listener stays, and does nothing between calls. */
export function watchForms(signal: AbortSignal): void {
  window.addEventListener('formdata', () => begin({ kind: 'form' }), { capture: true, signal });
}

export function watchTasks(listener: TaskListener): void {
  if (listeners.size === 0) for (const hook of (hooks ??= makeHooks())) hook.install();
  listeners.add(listener);
}

export function stopWatchingTasks(listener: TaskListener): void {
  if (!listeners.delete(listener) || listeners.size > 0) return;
  for (const hook of hooks ?? []) hook.remove();
  timers.clear();
  routes.clear();
}

/** Runs the adapter's own code, whose timers no answer should wait for. */
export function unwatched<T>(action: () => T): T {
  const was = isOwnWork;
  isOwnWork = true;
  try {
    return action();
  } finally {
    isOwnWork = was;
  }
}
