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
/** A data URL, or a long run of the alphabet. */
const BASE64 =
  /data:[\w.+/-]*(?:;[\w-]+=[\w.-]+){0,4};base64,[\w+/=%-]+|(?<=^|[^\w+/\\]|\\n)[a-z\d+/]{80}[a-z\d+/]*={0,2}/gi;

export class Attachments {
  readonly images: Image[] = [];

  /** Returns what to write in place of `data`, which is base64 or a data URL. */
  add(data: string, declaredType = ''): string {
    const [prefix = '', typeInUrl] = /^data:([^;,]*)[^,]*,/i.exec(data) ?? [];
    const bare = data.slice(prefix.length).replace(/\s/g, '');
    const mimeType = imageTypeOf(bare);
    const index = this.images.findIndex((image) => image.data === bare);
    if (index >= 0) return `[image ${index + 1}]`;
    if (mimeType && this.images.length < MAX_IMAGES)
      return `[image ${this.images.push({ mimeType, data: bare })}]`;
    const type = mimeType ?? /^[\w.+-]{1,40}\/[\w.+-]{1,80}/.exec(declaredType || (typeInUrl ?? ''))?.[0];
    const bytes = Math.floor((bare.replace(/=+$/, '').length * 3) / 4);
    return `[${bytes} bytes of ${type ?? 'base64 data'} left out]`;
  }

  /** The notes need no escaping, so JSON stays JSON. */
  takeFrom(text: string): string {
    if (text.length < 80 && !text.includes(';base64,')) return text;
    // Some encoders of JSON escape each slash.
    const plain =
      /^[[{]/.test(text) && text.includes('base64,') ? text.replace(/(\\\\)|\\(\/)/g, '$1$2') : text;
    return plain.replace(BASE64, (found) =>
      /^data:/i.test(found) || isBase64(found) ? this.add(found) : found,
    );
  }
}

function imageTypeOf(base64: string): string | undefined {
  return Object.entries(SIGNATURES).find(([, signature]) => signature.test(base64))?.[0];
}

/** Digits, hexadecimal and a sequence of letters use the same alphabet. */
function isBase64(run: string): boolean {
  const isMixed = (): boolean => [/[G-Z]/, /[g-z]/, /\d/].every((kind) => kind.test(run));
  return imageTypeOf(run) !== undefined || (run.length >= MIN_UNKNOWN_LENGTH && isMixed());
}
