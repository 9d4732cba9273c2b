import { isObject } from '../util/validate.js';

export interface ImageResult {
  readonly text: string;
  readonly mimeType: string;
  readonly data: string;
}

/** Reads `{image: {mimeType?, data}, text?}`. The core checks the image, and says what is wrong with it. */
export function imageIn(result: string): ImageResult | undefined {
  const textOf = (value: unknown = ''): string => (typeof value === 'string' ? value : JSON.stringify(value));
  try {
    const { image, text } = JSON.parse(result) as { image?: unknown; text?: unknown };
    const { mimeType, data } = (isObject(image) ? image : {}) as { mimeType?: unknown; data?: unknown };
    return image ? { text: textOf(text), mimeType: textOf(mimeType), data: textOf(data) } : undefined;
  } catch {
    // It answered in plain text this time.
    return undefined;
  }
}
