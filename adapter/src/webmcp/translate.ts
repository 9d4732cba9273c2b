// From MCP's tools and results to WebMCP's.

import { isObject } from '../util/validate.js';
import type { ExposeOptions, ServerTool, Surface, ToolDescriptor } from './types.js';

export interface CallResult {
  readonly content?: readonly { readonly type: string; readonly text?: string }[];
  readonly structuredContent?: unknown;
  readonly isError?: boolean;
}

export function isOn(surface: Surface, { _meta }: ServerTool): boolean {
  const listed = (_meta?.availableWhen as { surface?: unknown } | null | undefined)?.surface;
  return listed === undefined || [listed].flat().includes(surface);
}

export function toDescriptor(name: string, tool: ServerTool): ToolDescriptor {
  const { readOnlyHint, destructiveHint, openWorldHint } = tool.annotations ?? {};
  const title = tool.title ?? tool.annotations?.title;
  // MCP's defaults for the last two are true, which would make every plain tool ask for confirmation.
  const annotations = {
    ...(typeof readOnlyHint === 'boolean' && { readOnlyHint }),
    ...(destructiveHint === true && { consequentialHint: true }),
    ...(openWorldHint === true && { untrustedContentHint: true }),
  };
  return {
    name,
    ...(title && { title }),
    // WebMCP refuses a tool without one.
    description: tool.description || title || name,
    inputSchema: tool.inputSchema ?? { type: 'object' },
    ...(Object.keys(annotations).length > 0 && { annotations }),
  };
}

/** Throws the message of a result that is an error. */
export function toResult(result: CallResult, mode: ExposeOptions['result']): unknown {
  const { content = [], structuredContent, isError } = result;
  if (isError) throw new Error(content.flatMap(({ text }) => text ?? []).join('\n') || 'The tool failed.');
  const blocks = content.map((block) =>
    Object.fromEntries(Object.entries(block).filter(([key]) => key !== '_meta')),
  );
  if (mode === 'content' || structuredContent === undefined) return { content: blocks };
  const isRepeated = content.length === 1 && repeats(content[0]?.text, structuredContent);
  return mode !== 'both' && isRepeated ? structuredContent : { content: blocks, structuredContent };
}

function repeats(text: string | undefined, structured: unknown): boolean {
  if (text === undefined) return false;
  // Some servers wrap a primitive, because structured content had to be an object.
  const isWrapper = isObject(structured) && Object.keys(structured).join() === 'content';
  const inner = isWrapper ? (structured as { content: unknown }).content : structured;
  if (Object(inner) !== inner && [String(inner), JSON.stringify(inner)].includes(text)) return true;
  try {
    return sortedJson(JSON.parse(text)) === sortedJson(structured);
  } catch {
    return false;
  }
}

function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) =>
    isObject(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}
