// Reads what a handler returned, which runtimes hand over as text.

import { type ImageResult, imageIn } from './image.js';
import { isObject } from '../util/validate.js';

/** What the page did just before a handler would have started. */
export type Change = 'moved' | 'changed' | 'gone';

export interface Output {
  readonly text: string;
  readonly failed: boolean;
  readonly image?: Omit<ImageResult, 'text'>;
  /** A navigation may begin just after it. */
  readonly mayNavigate?: boolean;
  /** Why the handler did not run. */
  readonly change?: Change;
}

interface Block {
  readonly type?: unknown;
  readonly text?: unknown;
  readonly data?: unknown;
  readonly mimeType?: unknown;
}

const MCP_FIELDS = ['content', 'isError', 'structuredContent', '_meta'];

export function toText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value ?? null);
}

/** A call's arguments as the handler gets them, so that a prompt can show just that. */
export function asParsed(json: string): string {
  try {
    return JSON.stringify(JSON.parse(json));
  } catch {
    return json;
  }
}

export function readResult(text: string, mayHaveImage: boolean): Output {
  const image = mayHaveImage && imageIn(text);
  if (image) return { text: image.text, failed: false, image };
  return readMcpResult(text, mayHaveImage) ?? { text, failed: false };
}

/** Undefined unless it is `{content, isError}` as MCP has it, and unwrapping it loses nothing. */
function readMcpResult(json: string, mayHaveImage: boolean): Output | undefined {
  if (!json.startsWith('{') || !/"(content|isError)"/.test(json)) return undefined;
  let result: Record<string, unknown>;
  try {
    result = JSON.parse(json) as typeof result;
  } catch {
    return undefined;
  }
  const blocks: Block[] = Array.isArray(result.content)
    ? result.content.map((it) => Object(it) as Block)
    : [];
  const texts = blocks.flatMap(({ text }) => (typeof text === 'string' ? text : []));
  if (result.isError === true) return { text: texts.join('\n') || json, failed: true };

  const picture = mayHaveImage ? blocks.find(({ type }) => type === 'image') : undefined;
  const isReadable = (block: Block): boolean =>
    block === picture || (block.type === 'text' && typeof block.text === 'string');
  const hasOnlyMcpFields = Object.keys(result).every((field) => MCP_FIELDS.includes(field));
  if (blocks.length === 0 || !blocks.every(isReadable) || !hasOnlyMcpFields) return undefined;
  const { structuredContent } = result;
  if (isObject(structuredContent) && !texts.some((text) => isJsonOf(structuredContent, text)))
    texts.push(toText(structuredContent));
  const image = picture && { mimeType: toText(picture.mimeType ?? ''), data: toText(picture.data ?? '') };
  return { text: texts.join('\n'), failed: false, image };
}

function isJsonOf(value: object, text: string): boolean {
  try {
    return toText(JSON.parse(text)) === toText(value);
  } catch {
    return false;
  }
}
