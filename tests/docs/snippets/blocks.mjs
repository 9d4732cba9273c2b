// The manual's fenced blocks, and which of them are accounted for.

import assert from 'node:assert/strict';
import { PAGES, tokensOf } from '../../../tools/site/manual.mjs';
import { handWritten } from '../../../tools/site/reference/pages.mjs';

export const BLOCKS = PAGES.flatMap((page) =>
  tokensOf(handWritten(page)).flatMap(({ type, lang, text }) =>
    type === 'code' ? { page, lang, text } : [],
  ),
);

const unclaimed = new Set(BLOCKS);

/** The text of the one block on `page` that has `words`, a string or a pattern. Call it outside a test, so that it counts when tests are filtered. */
export function block(page, words) {
  const hasWords = (text) => (words instanceof RegExp ? words.test(text) : text.includes(words));
  const found = BLOCKS.filter((it) => it.page === page && hasWords(it.text));
  assert.equal(found.length, 1, `${page} has ${found.length} blocks with: ${words}`);
  unclaimed.delete(found[0]);
  return found[0].text;
}

export const unclaimedBlocks = () =>
  [...unclaimed].map(({ page, text }) => `${page}: ${text.split('\n')[0]}`);
