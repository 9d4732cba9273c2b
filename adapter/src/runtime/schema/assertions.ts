// The keywords that hold no schema, in each spelling that pages use.

import { format, type Schema } from '@cfworker/json-schema';
import type { Node } from './references.js';

/** Tells the caller that `keyword` is not checked. */
type Skip = (keyword: string) => void;

export const PATTERN_FORMAT = 'pattern ';

const TYPES = ['null', 'boolean', 'object', 'array', 'number', 'integer', 'string'];
const COUNTS = ['Length', 'Items', 'Properties'].flatMap((what) => [`min${what}`, `max${what}`]);
const BOUNDS = { minimum: 'exclusiveMinimum', maximum: 'exclusiveMaximum' };
/** Anchors and classes of other languages, which JavaScript would read as letters. */
const FOREIGN_SYNTAX = /^\\A|(?<!\\)\\[zZ]$|\[:[a-z]+:\]/;

export const isCount = (value: unknown): value is number => Number.isInteger(value) && Number(value) >= 0;
export const isNames = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((it) => typeof it === 'string');

export function assertionsOf(node: Node, skip: Skip): Schema {
  const schema: Schema = {};
  const take = (keyword: string, read: (value: unknown) => unknown, as = keyword): void => {
    if (node[keyword] === undefined) return;
    schema[as] = read(node[keyword]);
    if (schema[as] === undefined) skip(keyword);
  };
  const only = (holds: (value: unknown) => boolean) => (value: unknown) => (holds(value) ? value : undefined);

  take('type', readTypes);
  take('const', (value) => value);
  take('enum', only(Array.isArray));
  take('multipleOf', only(isDecimal));
  take('pattern', readPattern, 'format');
  for (const keyword of COUNTS) take(keyword, only(isCount));
  for (const [inclusive, exclusive] of Object.entries(BOUNDS)) {
    // In draft 4 and OpenAPI 3.0, the second is a flag on the first.
    take(inclusive, only(Number.isFinite), node[exclusive] === true ? exclusive : inclusive);
    if (typeof node[exclusive] !== 'boolean') take(exclusive, only(Number.isFinite));
  }
  return schema;
}

/** Undefined unless it is a regular expression with these flags. */
export function toRegExp(source: string, flags: string): RegExp | undefined {
  try {
    return new RegExp(source, flags);
  } catch {
    return undefined;
  }
}

/** Gemini's schemas spell types in capitals. */
function readTypes(value: unknown): string[] | undefined {
  const types = [value].flat().map((type) => String(type).toLowerCase());
  return value !== null && types.length > 0 && types.every((type) => TYPES.includes(type))
    ? types
    : undefined;
}

/** The library divides in decimal, so nothing would be a multiple of a third. */
function isDecimal(value: unknown): boolean {
  return typeof value === 'number' && value > 0 && Number(value.toPrecision(14)) === value;
}

/**
 * The library compiles a `pattern` only with the u flag, and a page's own code may not use that. So each becomes
 * a format, which passes what either reading matches.
 */
function readPattern(source: unknown): string | undefined {
  if (typeof source !== 'string' || FOREIGN_SYNTAX.test(source)) return undefined;
  const readings = ['u', ''].flatMap((flags) => toRegExp(source, flags) ?? []);
  if (readings.length === 0) return undefined;
  format[PATTERN_FORMAT + source] = (text) => readings.some((reading) => reading.test(text));
  return PATTERN_FORMAT + source;
}
