// The names that programs use, and the snapshots of the MCP tools and the adapter's types.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { releases, VERSION } from './support/releases.mjs';
import { readSurface, SNAPSHOTS } from './support/surface.mjs';

const KEEP = 'node tests/compatibility/keep.mjs';
const { names, snapshots } = await readSurface();

const NEEDS = /^(tool \w+) needs only \((.*)\)$/;

/** A tool may come to need fewer of its arguments, and never more. */
function keeps(today, released) {
  const [now, then] = [NEEDS.exec(today), NEEDS.exec(released)];
  if (!now || !then) return today === released;
  const keys = (match) => match[2].match(/\w+/g) ?? [];
  return now[1] === then[1] && keys(now).every((key) => keys(then).includes(key));
}

it('has fixtures of this version, or of an earlier one until this one is released', () => {
  assert.ok(
    releases().some(({ version }) => version === VERSION || VERSION.endsWith('-dev')),
    `Run \`${KEEP} release\`.`,
  );
});

for (const release of releases()) {
  it(`has each command, flag, setting, tool and export of ${release.version}`, () => {
    const lost = release
      .text('names.txt')
      .trim()
      .split('\n')
      .filter((name) => !names.some((today) => keeps(today, name)));
    assert.deepEqual(lost, []);
  });
}

for (const [name, text] of Object.entries(snapshots)) {
  it(`agrees with the snapshot ${name}`, () => {
    const advice = `${name} has changed. Run \`${KEEP} snapshots\` and read the difference in git. Commit it only if every program written against a release still works.`;
    assert.ok(text === readFileSync(join(SNAPSHOTS, name), 'utf8'), advice);
  });
}
