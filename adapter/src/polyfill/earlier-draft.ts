// The earlier draft of WebMCP, which pages know as `navigator.modelContext`, removed tools by name.

interface Named {
  readonly name: string;
}

type Register = (tool: Named | undefined, options?: { signal?: AbortSignal }) => Promise<void>;

/** Adds that draft's methods to `context` itself, since a page that finds two runtimes may register with both. */
export function addEarlierDraft(context: object): object {
  const register = (context as { registerTool?: Register }).registerTool?.bind(context);
  const controllers = new Map<unknown, AbortController>();

  function unregisterTool(name: unknown): void {
    controllers.get(name)?.abort();
    controllers.delete(name);
  }

  const registerTool: Register = (tool, options) => {
    const controller = controllers.get(tool?.name) ?? new AbortController();
    controllers.set(tool?.name, controller);
    const signal = AbortSignal.any([controller.signal, options?.signal ?? controller.signal]);
    const registered = Promise.resolve(register?.(tool, { ...options, signal })).catch((error: unknown) => {
      // Such a page expects no promise, and so would not handle its rejection.
      if (!controller.signal.aborted) throw error;
    });
    return Object.assign(registered, { unregister: () => unregisterTool(tool?.name) });
  };

  const clearContext = (): void => [...controllers.keys()].forEach(unregisterTool);

  function provideContext({ tools = [] }: { tools?: Named[] } = {}): void {
    clearContext();
    for (const tool of tools) void registerTool(tool);
  }

  // Unlike an assignment, this does not throw if the page has frozen its runtime.
  for (const [name, method] of Object.entries({ registerTool, unregisterTool, clearContext, provideContext }))
    if (register) Reflect.set(context, name, method);
  return context;
}
