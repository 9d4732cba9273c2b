import { Refusal } from './refusal';

/** The part of JSON Schema that the board's tools use. */
export type Field = { readonly description: string } & (
  | { readonly type: 'number'; readonly minimum: number; readonly maximum: number }
  | { readonly type: 'string'; readonly maxLength: number }
  | { readonly type: 'string'; readonly enum: readonly string[] }
  | { readonly type: 'boolean' }
);

export type Fields = Readonly<Record<string, Field>>;

export const ID = { type: 'string', maxLength: 32 } as const;
export const COORDINATE = { type: 'number', minimum: -100_000, maximum: 100_000 } as const;

type Value<F> = F extends { enum: readonly (infer Choice)[] }
  ? Choice
  : F extends { type: 'number' }
    ? number
    : F extends { type: 'string' }
      ? string
      : boolean;

/** The arguments that fields `F` admit, with the names `R` required. */
export type Input<F extends Fields, R extends keyof F> = { [K in keyof F]?: Value<F[K]> } & {
  [K in R]: Value<F[K]>;
};

/** What `value` should have been, or null if it fits. */
function expectation(field: Field, value: unknown): string | null {
  if (field.type === 'boolean') return typeof value === 'boolean' ? null : 'true or false';
  if (field.type === 'number') {
    const fits = typeof value === 'number' && value >= field.minimum && value <= field.maximum;
    return fits ? null : `a number from ${field.minimum} to ${field.maximum}`;
  }
  if ('enum' in field) {
    return field.enum.some((choice) => choice === value) ? null : `one of ${field.enum.join(', ')}`;
  }
  // JSON Schema counts code points.
  const fits = typeof value === 'string' && Array.from(value).length <= field.maxLength;
  return fits ? null : `text of at most ${field.maxLength} characters`;
}

/** WebMCP runtimes pass input on unchecked, so each tool holds it to the schema that it publishes. */
export function check<F extends Fields, R extends keyof F & string>(
  input: object,
  fields: F,
  required: readonly R[],
): Input<F, R> {
  for (const [name, value] of Object.entries(input)) {
    const field = Object.hasOwn(fields, name) ? fields[name] : undefined;
    if (!field) {
      const known = Object.keys(fields).join(', ') || 'none';
      throw new Refusal(`Unknown argument ${JSON.stringify(name)}. This tool takes: ${known}.`);
    }
    const expected = expectation(field, value);
    if (expected) throw new Refusal(`${name} must be ${expected}.`);
  }
  const missing = required.find((name) => !(name in input));
  if (missing) throw new Refusal(`${missing} is required.`);
  return input as Input<F, R>;
}
