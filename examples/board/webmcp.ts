import { Refusal } from './refusal';
import { check, type Fields, type Input } from './schema';

interface Listing {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly annotations: {
    readonly readOnlyHint: boolean;
    readonly consequentialHint?: boolean;
    readonly untrustedContentHint?: boolean;
  };
}

export interface Tool extends Listing {
  readonly inputSchema: object;
  execute(input: object): object;
}

interface ModelContext {
  registerTool(tool: Tool): Promise<void>;
}

interface Definition<F extends Fields, R extends keyof F> extends Listing {
  readonly fields: F;
  readonly required?: readonly R[];
  readonly run: (input: Input<F, R>) => object;
}

export function defineTool<const F extends Fields, R extends keyof F & string = never>(
  definition: Definition<F, R>,
): Tool {
  const { fields, required = [], run, ...listing } = definition;
  return {
    ...listing,
    inputSchema: { type: 'object', properties: fields, required, additionalProperties: false },
    execute(input) {
      try {
        return run(check(input, fields, required));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        // Returned, because native WebMCP loses the message of a thrown error.
        return { isError: true, content: [{ type: 'text', text: error.message }] };
      }
    },
  };
}

/** An insecure page has no WebMCP, and is still a board. */
export async function register(tools: readonly Tool[]): Promise<void> {
  const { modelContext } = document as { modelContext?: ModelContext };
  if (modelContext) await Promise.all(tools.map((tool) => modelContext.registerTool(tool)));
}
