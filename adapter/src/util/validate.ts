// Checks what a page passes in, and names the field that is wrong.

/** What a field must be, in words, and the test for it. */
export type Rule = readonly [expected: string, holds: (value: unknown) => boolean];

export const isObject = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const oneOf = (...choices: unknown[]): Rule => [
  `one of ${choices.join(', ')}`,
  (value) => choices.includes(value),
];

export const wholeNumber = (min: number, max: number): Rule => [
  `a whole number from ${min} to ${max}`,
  (value) => Number.isInteger(value) && Number(value) >= min && Number(value) <= max,
];

export function problemIn(given: unknown, rules: Record<string, Rule>, prefix = ''): string | undefined {
  if (!isObject(given)) return 'The options must be an object.';
  for (const [key, value] of Object.entries(given)) {
    if (value === undefined) continue;
    const rule = Object.hasOwn(rules, key) ? rules[key] : undefined;
    if (!rule) return `${prefix}${key} is not an option. There are: ${Object.keys(rules).join(', ')}.`;
    if (!rule[1](value)) return `${prefix}${key} must be ${rule[0]}.`;
  }
  return undefined;
}

export function checkFlag(field: string, value: boolean): void {
  check(field, value, oneOf(true, false));
}

export function check(field: string, value: unknown, [expected, holds]: Rule): void {
  if (!holds(value)) throw new TypeError(`Tabwire: ${field} must be ${expected}.`);
}
