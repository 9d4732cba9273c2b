// Picks the one error that helps a caller most, and words it. It never repeats a value that the caller sent.

import type { OutputUnit } from '@cfworker/json-schema';
import { PATTERN_FORMAT } from './assertions.js';
import type { Converted } from './convert.js';
import { step, unescapeToken } from './references.js';

export interface Mismatch {
  /** A path such as `points.0.x`. Empty for the arguments as a whole. */
  readonly field: string;
  readonly problem: string;
}

const MAX_CHOICES = 20;

/** Each is given the keyword's value. The library reports any other keyword only to introduce its part's errors. */
const PROBLEMS: Partial<Record<string, (value: never) => string>> = {
  type: (types: string[]) => `must be of type ${[types].flat().join(' or ')}`,
  const: (value: unknown) => `must be ${JSON.stringify(value)}`,
  enum: (choices: unknown[]) => `must be one of ${listOf(choices)}`,
  format: (name: string) => `must match the pattern ${name.slice(PATTERN_FORMAT.length)}`,
  minimum: (limit: number) => `must be at least ${limit}`,
  maximum: (limit: number) => `must be at most ${limit}`,
  exclusiveMinimum: (limit: number) => `must be more than ${limit}`,
  exclusiveMaximum: (limit: number) => `must be less than ${limit}`,
  multipleOf: (factor: number) => `must be a multiple of ${factor}`,
  minLength: (limit: number) => `must have at least ${limit} characters`,
  maxLength: (limit: number) => `must have at most ${limit} characters`,
  minItems: (limit: number) => `must have at least ${limit} items`,
  maxItems: (limit: number) => `must have at most ${limit} items`,
  minProperties: (limit: number) => `must have at least ${limit} properties`,
  maxProperties: (limit: number) => `must have at most ${limit} properties`,
  minContains: (limit: number) => `must have at least ${limit} items that match "contains"`,
  maxContains: (limit: number) => `must have at most ${limit} items that match "contains"`,
  uniqueItems: () => 'must not repeat an item',
  required: () => 'is required',
  not: () => 'is not allowed',
  anyOf: () => 'must match one of the alternatives in the schema',
  oneOf: () => 'must match exactly one of the alternatives in the schema',
};

export function explain(errors: OutputUnit[], input: unknown, schema: Converted): Mismatch {
  const error = pick(errors);
  if (!error) return { field: '', problem: 'the value does not match the schema' };
  const path = tokensOf(error.instanceLocation);
  const value = valueAt(error.keywordLocation, schema);
  if (error.keyword === 'required') {
    const given = Object(path.reduce(step, input)) as object;
    path.push((value as string[]).find((name) => !Object.hasOwn(given, name)) ?? '');
  }
  const subject = error.keywordLocation.includes('/propertyNames/') ? 'its name' : 'the value';
  return {
    field: path.map(unescapeToken).join('.'),
    problem: `${subject} ${PROBLEMS[error.keyword]?.(value as never) ?? ''}`,
  };
}

/** Of several alternatives, it follows the one that the caller seems to have meant. */
function pick(errors: OutputUnit[]): OutputUnit | undefined {
  // The items that `contains` passes over are no errors.
  const first = errors.find(
    ({ keyword, keywordLocation }) => PROBLEMS[keyword] && !keywordLocation.includes('/contains/'),
  );
  if (first?.keyword !== 'anyOf' && first?.keyword !== 'oneOf') return first;
  const prefix = `${first.keywordLocation}/`;
  const branches = new Map<number, OutputUnit[]>();
  for (const error of errors.filter(({ keywordLocation }) => keywordLocation.startsWith(prefix))) {
    const index = parseInt(error.keywordLocation.slice(prefix.length));
    branches.set(index, [...(branches.get(index) ?? []), error]);
  }
  const depth = tokensOf(first.instanceLocation).length;
  const rulesOut = ({ keyword, instanceLocation }: OutputUnit): boolean =>
    keyword === 'const'
      ? tokensOf(instanceLocation).length <= depth + 1
      : keyword === 'type' && instanceLocation === first.instanceLocation;
  const [meant, other] = [...branches.values()].filter((branch) => !branch.some(rulesOut));
  const matchesSeveral = first.keyword === 'oneOf' && !first.error.includes('(0 matches)');
  return meant && !other && !matchesSeveral ? pick(meant) : first;
}

function tokensOf(location: string): string[] {
  return location.split('/').slice(1).map(decodeURIComponent);
}

function valueAt(location: string, { root, targets }: Converted): unknown {
  return tokensOf(location).reduce<unknown>((node, token) => {
    const child = step(node, token);
    return token === '$ref' && typeof child === 'string' ? targets[child] : child;
  }, root);
}

function listOf(choices: unknown[]): string {
  const shown = choices.slice(0, MAX_CHOICES).map((choice) => JSON.stringify(choice));
  return shown.join(', ') + (choices.length > MAX_CHOICES ? ', and the others in the schema' : '');
}
