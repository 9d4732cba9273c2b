// Checks arguments with @cfworker/json-schema, on a copy of the schema that refuses nothing which the page would take.

import { validate } from '@cfworker/json-schema';
import { withWholeCharacters } from '../../util/text.js';
import { type Converted, convert } from './convert.js';
import { explain, type Mismatch } from './explain.js';
import { asBrowserChecks } from './form.js';

export type { Mismatch };
export type Check = (inputJson: string) => Mismatch | undefined;

/** The library compares each pair of items for `uniqueItems`, which would freeze the tab on a longer list. */
const MAX_UNIQUE_ITEMS = 1000;

/** `warn` is told of each part of the schema that is not checked. */
export function compile(schemaJson: string, isForm: boolean, warn: (text: string) => void): Check {
  let source: unknown;
  try {
    source = JSON.parse(schemaJson);
  } catch {
    warn('the text is not JSON, so nothing is checked.');
    return () => undefined;
  }
  if (isForm) source = asBrowserChecks(source);
  const exact = convert(source, { checksUniqueness: true, warn });
  let forLongLists: Converted | undefined;

  return (inputJson) => {
    try {
      const json = withWholeCharacters(inputJson);
      const input: unknown = JSON.parse(json);
      const schema =
        exact.hasUniqueItems && hasLongList(input)
          ? (forLongLists ??= convert(source, { checksUniqueness: false, warn: () => undefined }))
          : exact;
      const mismatch = findMismatch(input, schema);
      // 0.1 + 0.2 is meant as a multiple of 0.1.
      return mismatch && exact.hasFractions && !findMismatch(JSON.parse(json, rounded), schema)
        ? undefined
        : mismatch;
    } catch {
      return { field: '', problem: 'the arguments have too many faults, or too many levels, to be checked' };
    }
  };
}

function findMismatch(input: unknown, schema: Converted): Mismatch | undefined {
  const { valid, errors } = validate(input, schema.root, '2020-12', schema.targets);
  return valid ? undefined : explain(errors, input, schema);
}

function hasLongList(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return (Array.isArray(value) && value.length > MAX_UNIQUE_ITEMS) || Object.values(value).some(hasLongList);
}

function rounded(_: string, value: unknown): unknown {
  return typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(14)) : value;
}
