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
let restorers: (() => void)[] = [];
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
  const run = function (this: unknown): void {
    timers.delete(id);
    end(task);
    Reflect.apply(callback, this, rest);
  };
  const id = original(run, delay);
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
  const { origin, pathname } = new URL(made.url);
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

/** Returns a function that undoes it. */
function wrap(owner: object, name: string, wrapper: Wrapper): () => void {
  const methods = owner as Record<string, Method>;
  const original = methods[name] as Method;
  const call = (method: Method, values: unknown[]): unknown =>
    isOwnWork || listeners.size === 0 ? method(...values) : wrapper(method, ...values);
  const wrapped = new Proxy(original, {
    apply: (target, self, values: unknown[]) => call(target.bind(self), values),
    construct: (target, values: unknown[], type) =>
      call((...given) => Reflect.construct(target, given, type), values) as object,
  });
  Reflect.set(methods, name, wrapped);
  // If the page has wrapped it in turn, this one stays, and passes everything on.
  return () => methods[name] === wrapped && Reflect.set(methods, name, original);
}

/** Unlike the wrappers, this listener stays, and does nothing between calls. */
export function watchForms(signal: AbortSignal): void {
  window.addEventListener('formdata', () => begin({ kind: 'form' }), { capture: true, signal });
}

export function watchTasks(listener: TaskListener): void {
  if (listeners.size === 0)
    restorers = [
      wrap(window, 'setTimeout', setTimer),
      wrap(window, 'clearTimeout', clearTimer),
      wrap(window, 'requestAnimationFrame', requestFrame),
      wrap(window, 'fetch', request),
      wrap(window, 'Request', makeRequest),
      wrap(MessagePort.prototype, 'postMessage', post),
      ...['back', 'forward', 'go'].map((name) => wrap(History.prototype, name, traverse)),
    ];
  listeners.add(listener);
}

export function stopWatchingTasks(listener: TaskListener): void {
  if (!listeners.delete(listener) || listeners.size > 0) return;
  for (const restore of restorers) restore();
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
