import type { Node } from './references.js';

const SCALAR = ['string', 'number', 'boolean'];

/**
 * A form's schema says more than the browser demands. It takes a number as text, keeps what a field already holds,
 * and leaves the rest to the form's own validation or to the person who submits it.
 */
export function asBrowserChecks(schema: unknown): object {
  const fields = Object.entries(Object((Object(schema) as Node).properties) as Node);
  return {
    type: 'object',
    properties: Object.fromEntries(fields.map(([name, field]) => [name, loosen(Object(field) as Node)])),
    additionalProperties: false,
  };
}

function loosen({ type, items, enum: choices }: Node): object {
  if (type === 'array') return { type, items: loosen(Object(items) as Node) };
  if (!Array.isArray(choices)) return { type: SCALAR };
  const spellings = (choice: unknown): unknown[] =>
    [Number(choice), true, false].filter((it) => String(it) === choice);
  return { enum: [...(choices as unknown[]), ...choices.flatMap(spellings)] };
}
