// `@tabwire/adapter/register`: offers a server's tools from a list, and keeps the server itself off page load.

import { Registry } from './registry.js';
import type { Exposed, McpContext, ModelContext, ToolDescriptor, WebMcpTool } from './types.js';

export type { Exposed, McpContext, ModelContext, ToolDescriptor };

export interface RegisterOptions {
  /** Other origins that may see the tools. */
  readonly exposedTo?: readonly string[];
  /** What `mcpContext` lists until the server has loaded. By default the same tools. */
  readonly mcpTools?: readonly ToolDescriptor[];
}

/** Usually what `exposeServer` resolves to. */
export interface Loaded {
  dispose?(): unknown;
  readonly mcpContext?: McpContext;
}

export function resolveDocumentModelContext(): ModelContext | undefined {
  const context = (globalThis as { document?: { modelContext?: Partial<ModelContext> } }).document
    ?.modelContext;
  return typeof context?.registerTool === 'function' ? (context as ModelContext) : undefined;
}

export function isWebMcpSupported(): boolean {
  return resolveDocumentModelContext() !== undefined;
}

/**
 * Registers `tools` at once. The first call runs `loadServer`, which must register the real tools with
 * the context that it is given. From then on those tools apply.
 */
export async function registerWebMcpTools(
  modelContext: ModelContext | null | undefined,
  tools: readonly ToolDescriptor[],
  loadServer: (modelContext: ModelContext) => Loaded | undefined | Promise<Loaded | undefined>,
  { exposedTo, mcpTools = tools }: RegisterOptions = {},
): Promise<Exposed> {
  const registry = new Registry(modelContext, exposedTo);
  const events = new EventTarget();
  const announce = (): boolean => events.dispatchEvent(new Event('toolchange'));
  let attempt: AbortController | undefined;
  let loading: Promise<Map<string, WebMcpTool>> | undefined;
  let server: Loaded | undefined;
  let isDisposed = false;

  async function load(): Promise<Map<string, WebMcpTool>> {
    const { signal: abandoned } = (attempt = new AbortController());
    const live = new Map<string, WebMcpTool>();
    let governs = false;
    const follow = (): unknown => governs && !isDisposed && registry.set([...live.values()]);
    try {
      server = await loadServer({
        abandoned,
        registerTool(tool, options?: { signal?: AbortSignal }) {
          live.set(tool.name, tool);
          options?.signal?.addEventListener('abort', () => {
            if (live.get(tool.name) === tool) live.delete(tool.name);
            follow();
          });
          return follow();
        },
      });
      if (abandoned.aborted) await server?.dispose?.();
      abandoned.throwIfAborted();
    } catch (error) {
      attempt.abort();
      throw error;
    }
    governs = true;
    await follow();
    server?.mcpContext?.addEventListener('toolchange', announce);
    announce();
    return live;
  }

  function loaded(): Promise<Map<string, WebMcpTool>> {
    if (isDisposed) throw new Error('The server is closed.');
    return (loading ??= load().catch((error: unknown) => {
      loading = undefined;
      throw error;
    }));
  }

  const standIn =
    (name: string): WebMcpTool['execute'] =>
    async (input, options) => {
      const tool = (await loaded()).get(name);
      if (!tool) throw new Error(`The server has no tool ${name}.`);
      return tool.execute(input, options);
    };

  const mcpContext: McpContext = Object.assign<EventTarget, Omit<McpContext, keyof EventTarget>>(events, {
    keepsHints: true,
    getTools: async () => (isDisposed ? [] : ((await server?.mcpContext?.getTools()) ?? mcpTools)),
    async executeTool(tool, input, options) {
      await loaded();
      return server?.mcpContext
        ? server.mcpContext.executeTool(tool, input, options)
        : standIn(tool.name)(input, options);
    },
  });

  await registry.set(tools.map((tool) => ({ ...tool, execute: standIn(tool.name) })));
  return {
    mcpContext,
    async dispose() {
      if (isDisposed) return;
      isDisposed = true;
      attempt?.abort();
      announce();
      await Promise.all([registry.set([]), server?.dispose?.()]);
    },
  };
}
