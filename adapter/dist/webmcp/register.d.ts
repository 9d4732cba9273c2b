import type { Exposed, McpContext, ModelContext, ToolDescriptor } from './types.js';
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
export declare function resolveDocumentModelContext(): ModelContext | undefined;
export declare function isWebMcpSupported(): boolean;
/**
 * Registers `tools` at once. The first call runs `loadServer`, which must register the real tools with
 * the context that it is given. From then on those tools apply.
 */
export declare function registerWebMcpTools(modelContext: ModelContext | null | undefined, tools: readonly ToolDescriptor[], loadServer: (modelContext: ModelContext) => Loaded | undefined | Promise<Loaded | undefined>, { exposedTo, mcpTools }?: RegisterOptions): Promise<Exposed>;
