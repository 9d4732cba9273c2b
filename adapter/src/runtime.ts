// The one place that knows how WebMCP runtimes differ.

interface Descriptor {
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
  readonly inputSchema?: unknown;
  readonly annotations?: Readonly<Record<string, boolean | undefined>>;
}

interface ModelContext extends Partial<EventTarget> {
  getTools(): Promise<Descriptor[]>;
  executeTool(tool: Descriptor, input: object, options: { signal: AbortSignal }): Promise<unknown>;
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

export interface Listing {
  readonly tools: readonly Tool[];
  readonly consequentialHintLost: boolean;
}

export interface Output {
  readonly text: string;
  readonly failed: boolean;
}

export class Runtime {
  readonly #context: ModelContext;
  #descriptors: readonly Descriptor[] = [];

  static find(given: object | undefined): Runtime | undefined {
    const context = given ?? (document as { modelContext?: object }).modelContext;
    return context && new Runtime(context as ModelContext);
  }

  private constructor(context: ModelContext) {
    this.#context = context;
  }

  onChange(listener: () => void, signal: AbortSignal): void {
    this.#context.addEventListener?.('toolchange', listener, { signal });
  }

  async list(): Promise<Listing> {
    this.#descriptors = await this.#context.getTools();
    return { tools: this.#descriptors.map(toTool), consequentialHintLost: this.#losesConsequentialHint() };
  }

  /** Never rejects. Undefined if the runtime gave up on a handler that may still be running. */
  async run(name: string, inputJson: string, signal: AbortSignal): Promise<Output | undefined> {
    try {
      const tool = this.#descriptors.find((descriptor) => descriptor.name === name);
      if (!tool) throw new Error('The tool is gone.');
      // Some runtimes take an object and others its JSON. This is both.
      const input = Object.defineProperty(JSON.parse(inputJson) as object, Symbol.toPrimitive, {
        value: () => inputJson,
      });
      const text = toText(await this.#context.executeTool(tool, input, { signal }));
      return failureIn(text) ?? { text, failed: false };
    } catch (error) {
      if (error instanceof DOMException && error.message === 'Tool unregistered') return undefined;
      return { text: error instanceof Error ? error.message : String(error), failed: true };
    }
  }

  /** The MCP-B runtimes, which also alias themselves on `navigator`, drop the hint or turn it false. */
  #losesConsequentialHint(): boolean {
    const annotated = this.#descriptors.flatMap(({ annotations }) => (annotations ? [annotations] : []));
    const isAliased = 'modelContext' in navigator;
    return (
      !annotated.some((annotations) => annotations.consequentialHint) &&
      annotated.some((annotations) => isAliased || !('consequentialHint' in annotations))
    );
  }
}

function toTool({ name, title, description, inputSchema, annotations }: Descriptor): Tool {
  return {
    name,
    title: title ?? '',
    description: description ?? '',
    inputSchema: inputSchema === undefined ? '' : toText(inputSchema),
    readOnly: annotations?.readOnlyHint === true,
    consequential: annotations?.consequentialHint === true,
    untrustedContent: annotations?.untrustedContentHint === true,
  };
}

function toText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value ?? null);
}

/** Chromium loses a thrown error's message, so handlers report failure as MCP does: `{isError, content}`. */
function failureIn(text: string): Output | undefined {
  if (!text.startsWith('{') || !text.includes('"isError"')) return undefined;
  try {
    const { isError, content } = JSON.parse(text) as { isError: unknown; content: unknown };
    if (isError !== true) return undefined;
    const parts = (Array.isArray(content) ? content : []) as ({ text?: string } | null)[];
    return { text: parts.flatMap((part) => part?.text ?? []).join('\n') || text, failed: true };
  } catch {
    // It only looked like such a result.
    return undefined;
  }
}
