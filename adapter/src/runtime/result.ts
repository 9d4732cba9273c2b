// Reads what a handler returned, which runtimes hand over as text.

import { toText, withWholeCharacters } from '../util/text.js';
import { isObject } from '../util/validate.js';
import { Attachments, type Image, isEncoded } from './binary.js';

export interface Output {
  readonly text: string;
  readonly failed: boolean;
  readonly images: readonly Image[];
}

type Fields = Readonly<Record<string, unknown>>;

const MCP_FIELDS = ['content', 'isError', 'structuredContent', '_meta'];
/** Anything shorter under `image.data` may be an id. */
const MIN_IMAGE_LENGTH = 80;
const MAY_HAVE_PARTS = /"(content|isError|image)"/;

const fieldsOf = (value: unknown): Fields => Object(value) as Fields;

/** A call's arguments as the handler gets them, so that a prompt can show just that. */
export function asParsed(json: string): string {
  const value = parse(json);
  return value === undefined ? json : JSON.stringify(value);
}

/** `isImageTool` if the policy names the tool in `imageTools`. */
export function readResult(given: string, isImageTool: boolean): Output {
  const result = fieldsOf(given.startsWith('{') && MAY_HAVE_PARTS.test(given) ? parse(given) : undefined);
  const attachments = new Attachments();
  const text =
    readImageObject(result, isImageTool, attachments) ?? readMcpResult(result, attachments) ?? given;
  const rest = attachments.takeFrom(text);
  return {
    text: /^[[{"]/.test(rest) ? withWholeCharacters(rest) : rest,
    failed: result.isError === true,
    images: attachments.images,
  };
}

/** Reads `{image: {mimeType?, data}, text?}`, and returns its text. Other tools' results may well have an `image`. */
function readImageObject(result: Fields, isImageTool: boolean, attachments: Attachments): string | undefined {
  const { image, text = '', ...others } = result;
  const { mimeType = '', data = '', ...details } = fieldsOf(isObject(image) ? image : undefined);
  if (image && isImageTool) {
    // The page means it for an image, so the core checks it as it is, and says what is wrong with it.
    attachments.images.push({ mimeType: toText(mimeType), data: toText(data) });
    return toText(text);
  }
  if (!isEncoded(data) || data.length < MIN_IMAGE_LENGTH) return undefined;
  if (Object.keys({ ...others, ...details }).length > 0) return undefined;
  return [toText(text), attach(data, mimeType, attachments)].filter(Boolean).join('\n');
}

/** Undefined unless it is `{content, isError}` as MCP has it, and unwrapping it loses nothing. */
function readMcpResult(result: Fields, attachments: Attachments): string | undefined {
  const { content, isError, structuredContent } = result;
  const blocks = Array.isArray(content) ? content.map(fieldsOf) : [];
  const hasOnlyMcpFields = Object.keys(result).every((field) => MCP_FIELDS.includes(field));
  const isMcp = hasOnlyMcpFields && blocks.length > 0 && blocks.every(isBlock);
  if (!isMcp)
    return isError === true ? blocks.flatMap(({ text }) => textIn(text)).join('\n') || undefined : undefined;

  const images = blocks.filter(({ type }) => type === 'image').length;
  const texts = blocks.flatMap((block) => {
    if (block.type === 'text') return textIn(block.text);
    const { data, blob, mimeType, media_type } = {
      ...block,
      ...fieldsOf(block.resource ?? block.source),
    } as Fields;
    const encoded = data ?? blob;
    if (!isEncoded(encoded)) return toText(block);
    // Among several images, each leaves its number, so that a caption can be matched with it.
    if (block.type === 'image' && images === 1)
      return attach(encoded, mimeType ?? media_type, attachments) ?? [];
    const note = attachments.add(encoded, toText(mimeType ?? media_type ?? ''));
    return [...textIn(fieldsOf(block.resource).uri), note].join(' ');
  });
  const structured = isObject(structuredContent) && toText(structuredContent);
  if (structured && !texts.some((text) => asParsed(text) === structured)) texts.push(structured);
  return texts.join('\n');
}

function isBlock({ type, text }: Fields): boolean {
  if (type === 'text') return typeof text === 'string';
  return type === 'image' || type === 'audio' || type === 'resource' || type === 'resource_link';
}

/** Adds a result's only image. Returns a note if it cannot be sent. */
function attach(data: string, mimeType: unknown, attachments: Attachments): string | undefined {
  const count = attachments.images.length;
  const note = attachments.add(data, toText(mimeType ?? ''));
  return attachments.images.length > count ? undefined : note;
}

function textIn(value: unknown): string[] {
  return typeof value === 'string' ? [value] : [];
}

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
