// Finds the page's WebMCP runtime, which may come after the adapter.

const MAX_POLL_MS = 2000;

/** The first runtimes were on `navigator` alone. */
export function findContext(): object | undefined {
  const listing = ({ modelContext }: { modelContext?: { getTools?: unknown } }): object | undefined =>
    modelContext?.getTools ? modelContext : undefined;
  return listing(document as object) ?? listing(navigator as object);
}

/** No event says that a polyfill has loaded, so this asks, ever less often. Undefined once `signal` aborts. */
export async function awaitContext(signal: AbortSignal): Promise<object | undefined> {
  for (let wait = 20; !signal.aborted; wait = Math.min(wait * 1.2, MAX_POLL_MS)) {
    const context = findContext();
    if (context) return context;
    await new Promise((done) => setTimeout(done, wait));
  }
  return undefined;
}

/** Tells `listener` of the runtime before the page can use it, and of any that a later script puts in its place. */
export function onContext(listener: (context: object) => void): void {
  const look = (): boolean => {
    const context = findContext();
    if (context) listener(context);
    return context !== undefined;
  };
  document.addEventListener('load', look, true);
  if (look()) return;

  // A bundle can install a polyfill and register its tools within one task, so this waits for the first read.
  // A property of the document would do, but pages take `'modelContext' in document` for proof of a runtime.
  const inherited = Object.getPrototypeOf(document) as object;
  const trap = new Proxy(Object.create(inherited) as object, {
    get(target, key, receiver) {
      const value: unknown = Reflect.get(target, key, receiver);
      if (key === 'modelContext' && value && Reflect.setPrototypeOf(document, inherited)) look();
      return value;
    },
  });
  Reflect.setPrototypeOf(document, trap);
}
