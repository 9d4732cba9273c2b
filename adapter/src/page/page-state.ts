import type { Result } from '../types.js';

const MAX_BYTES = 16_384;
/** The relay's JSON parser goes no deeper. */
const MAX_DEPTH = 100;

/** The JSON text of what a page publishes, which is empty for null. It never throws. */
export function encodeState(value: unknown): Result<{ readonly json: string }> {
  const refuse = (problem: string): Result<never> => ({
    ok: false,
    code: 'bad_option',
    reason: `The state ${problem}.`,
  });
  if (value === null) return { ok: true, json: '' };
  try {
    const depths = new Map<unknown, number>();
    const text = JSON.stringify(value, function (this: unknown, _, inner: unknown) {
      const depth = (depths.get(this) ?? 0) + 1;
      if (depth > MAX_DEPTH) throw new Error(`it is over ${MAX_DEPTH} levels deep`);
      depths.set(inner, depth);
      return inner;
    }) as string | undefined;
    if (!text?.startsWith('{')) return refuse('must be a JSON object or null');
    // Half of a surrogate pair is not text, and is the only reason for such an escape.
    const json = text.replace(/\\(?:\\|(ud[89a-f]..))/g, (escape, half) => (half ? '\ufffd' : escape));
    const bytes = new TextEncoder().encode(json).length;
    return bytes > MAX_BYTES ? refuse(`has ${bytes} bytes, and the limit is 16,384`) : { ok: true, json };
  } catch (error) {
    return refuse(`cannot be made JSON: ${error instanceof Error ? error.message : 'it threw'}`);
  }
}
