// The reference says what the code does.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { INDEX, PAGES, read, readMenu, tokensOf } from '../../tools/site/manual.mjs';
import { completed, GENERATORS } from '../../tools/site/reference/pages.mjs';
import { TABWIRE } from '../support/command.mjs';

const all = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);

/** From `opening` to the next brace at the start of a line. */
function body(path, opening) {
  const [, rest] = read(path).split(opening);
  assert.ok(rest, `${path} has no ${opening}`);
  return rest.split('\n}')[0];
}

/** The rows of a page's tables whose first column has this title. */
const rows = (page, title) =>
  tokensOf(read(page)).flatMap((it) => (it.type === 'table' && it.header[0].text === title ? it.rows : []));
const keys = (page, title) => rows(page, title).flatMap(([{ text }]) => all(text, /`(.*?)`/g));

function assertSame(documented, inCode) {
  assert.ok(inCode.length > 0);
  assert.deepEqual(documented.toSorted(), inCode.toSorted());
}

describe('the reference', () => {
  for (const [page, generate] of Object.entries(GENERATORS)) {
    it(`${page} is what \`npm run reference\` writes`, () =>
      assert.equal(read(page), completed(page, generate(TABWIRE))));
  }

  it("has each tool's answer", () => {
    assertSame(
      keys('docs/mcp.md', 'Tool'),
      JSON.parse(read('gateway-mcp/src/tools/tools.json')).map(({ name }) => name),
    );
  });

  it('has each setting, and no other', () => {
    assertSame(
      keys('docs/settings.md', 'Key'),
      all(body('crates/platform/src/settings.rs', 'pub struct Settings {'), /pub (\w+):/g),
    );
  });

  it("has each setting's default, where that is a plain number", () => {
    const source = body('crates/platform/src/settings.rs', 'impl Default for Settings {');
    const defaults = [...source.matchAll(/(\w+): (?:positive\()?([1-9][\d_]*)\)?,/g)];
    assert.ok(defaults.length > 0);
    for (const [, key, number] of defaults) {
      const [, { text }] = rows('docs/settings.md', 'Key').find(([first]) =>
        first.text.includes(`\`${key}\``),
      );
      assert.match(text.replaceAll(',', ''), new RegExp(`\\b${number.replaceAll('_', '')}\\b`), key);
    }
  });

  it("has each of the adapter's options and policy fields", () => {
    const fields = (file, name) =>
      all(body(`adapter/src/${file}.ts`, `interface ${name} {`), /^ {2}readonly (\w+)/gm);
    assertSame(keys('docs/adapter.md', 'Option'), fields('types', 'AttachOptions'));
    assertSame(keys('docs/adapter.md', 'Policy'), fields('policy', 'Policy'));
    assertSame(keys('docs/widget.md', 'Field'), fields('ui', 'UiOptions'));
  });

  it('has each error code and close code on the troubleshooting page', () => {
    assertSame(keys('docs/troubleshooting.md', 'Code'), [
      ...new Set(all(body('crates/rules/src/names.rs', 'pub fn error_code('), /"(\w+)"/g)),
      ...all(body('proto/link.proto', 'enum CloseCode {'), /= (\d{4});/g),
    ]);
  });

  it('has each page in the index, once', () => {
    const listed = readMenu().flatMap(({ pages }) => pages.map(({ path }) => path));
    assertSame(['README.md', INDEX, ...listed], PAGES);
  });
});
