// Every command that the manual names, in a block or in a sentence, exists and takes those flags.

import assert from 'node:assert/strict';
import { it } from 'node:test';
import { PAGES, tokensOf } from '../../tools/site/manual.mjs';
import { handWritten } from '../../tools/site/reference/pages.mjs';
import { start, TABWIRE, XTASK } from '../support/command.mjs';

/** Texts that the audit log signs. */
const NOT_COMMANDS = ['tabwire checkpoint', 'tabwire floor'];

const code = PAGES.flatMap((page) =>
  tokensOf(handWritten(page)).filter(
    ({ type, lang }) => type === 'codespan' || ['sh', 'console'].includes(lang),
  ),
).flatMap(({ text }) => (NOT_COMMANDS.includes(text) ? [] : text));

/** The words after each mention of a program, up to a comment, a redirection or a placeholder. */
function mentions(program) {
  const pattern = new RegExp(`(?:^|\\$ |\\$\\(|-- |relay )(?:${program}) ([^#<>|&)…\\n]*)`, 'gm');
  const lines = new Set(code.flatMap((text) => [...text.matchAll(pattern)].map(([, line]) => line.trim())));
  return [...lines].map((line) =>
    (line.match(/'.*?'|".*?"|\S+/g) ?? []).map((word) => word.replace(/^(['"])(.*)\1$/, '$2')),
  );
}

for (const [name, program, binary] of [
  ['tabwire', 'tabwire|cargo run(?: -q)? --', TABWIRE],
  ['cargo xtask', 'cargo xtask', XTASK],
]) {
  it(`each \`${name}\` line parses`, async () => {
    const [lines, refused] = [mentions(program), []];
    assert.ok(lines.length > 5);
    for (const words of lines) {
      // The words before it are parsed, and nothing runs.
      const { status, stderr } = await start(binary, [...words, '--help']).ended;
      if (status !== 0) refused.push(`${name} ${words.join(' ')}: ${stderr.split('\n')[0]}`);
    }
    assert.deepEqual(refused, []);
  });
}
