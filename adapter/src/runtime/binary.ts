// Takes base64 out of a result's text. An image goes to the client as one, and anything else leaves a short note.

export interface Image {
  readonly mimeType: string;
  readonly data: string;
}

const MAX_IMAGES = 16;
/** How each type of image that clients take begins, in base64. */
const SIGNATURES = { 'image/png': /^iVBORw0KGgo/, 'image/jpeg': /^\/9j\//, 'image/webp': /^UklGR.{6}XRUJQ/ };
/** Shorter base64 of no known type may be a key or a token, which the caller needs. */
const MIN_UNKNOWN_LENGTH = 2048;
/** A link may hold a view or a signature, and is of no use without it. */
const MAX_IN_LINK_LENGTH = 16_384;
const OPEN_LINK = /https?:\/\/[^\s"'<>,\\]*$/;
const LINK_SEARCH_LENGTH = 1000;

/** As it is, or as JSON writes it. */
const LINE_BREAK = /\r?\n|(?:\\r)?\\n/g;
const LETTER = '[a-z\\d+/]';
/** In lines of 76, as mail and many encoders write it. */
const LINES = `(?:${LETTER}{76}(?:${LINE_BREAK.source}))+${LETTER}+(?![\\w+/]| \\w)={0,2}`;
const RUN = `${LETTER}{80}${LETTER}*={0,2}`;
/** Less than 32 characters are no file, but a placeholder in code or in a manual. */
const DATA_URL = `data:[\\w.+/-]*(?:;[\\w-]+=[\\w.-]+){0,4};base64,(?:${LINES}|[\\w+/=%-]{32}[\\w+/=%-]*)`;
const BASE64 = new RegExp(`${DATA_URL}|(?<=^|[^\\w+/\\\\]|\\\\[nrt])(?:${RUN}|${LINES})`, 'gi');

/** For a field that should hold base64, and may hold a URL or prose instead. */
export function isEncoded(data: unknown): data is string {
  return typeof data === 'string' && (/^data:[^,]*;base64,/i.test(data) || !/[^\w+/=\r\n-]/.test(data));
}

export class Attachments {
  readonly images: Image[] = [];

  /** Returns what to write in place of `data`, which is base64 or a data URL. */
  add(data: string, declaredType = ''): string {
    const [prefix = '', typeInUrl] = /^data:([^;,]*)[^,]*,/i.exec(data) ?? [];
    const bare = data.slice(prefix.length).replace(LINE_BREAK, '').trim();
    const mimeType = imageTypeOf(bare);
    const index = this.images.findIndex((image) => image.data === bare);
    if (index >= 0) return `[image ${index + 1}]`;
    if (mimeType && this.images.length < MAX_IMAGES)
      return `[image ${this.images.push({ mimeType, data: bare })}]`;
    const type = mimeType ?? /^[\w.+-]{1,40}\/[\w.+-]{1,80}/.exec(declaredType || (typeInUrl ?? ''))?.[0];
    const bytes = Math.floor((bare.replace(/==?$/, '').length * 3) / 4);
    return `[${bytes} bytes of ${type ?? 'base64 data'} left out]`;
  }

  /** The notes need no escaping, so JSON stays JSON. */
  takeFrom(text: string): string {
    if (text.length < 80 && !text.includes(';base64,')) return text;
    // Some encoders of JSON escape each slash.
    const plain =
      /^[[{]/.test(text) && text.includes('base64,') ? text.replace(/(\\\\)|\\(\/)/g, '$1$2') : text;
    return plain.replace(BASE64, (found, at: number) => {
      const isFile = /^data:/i.test(found) || imageTypeOf(found) !== undefined;
      return isFile || (isLongBase64(found) && !isInLink(plain, at, found)) ? this.add(found) : found;
    });
  }
}

function imageTypeOf(base64: string): string | undefined {
  return Object.entries(SIGNATURES).find(([, signature]) => signature.test(base64))?.[0];
}

/** Digits, hexadecimal and a sequence of letters use the same alphabet. */
function isLongBase64(run: string): boolean {
  return run.length >= MIN_UNKNOWN_LENGTH && [/[G-Z]/, /(?<!\\)[g-z]/, /\d/].every((kind) => kind.test(run));
}

function isInLink(text: string, at: number, run: string): boolean {
  const before = text.slice(Math.max(0, at - LINK_SEARCH_LENGTH), at);
  return run.length <= MAX_IN_LINK_LENGTH && OPEN_LINK.test(before);
}
