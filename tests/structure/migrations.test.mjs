// The services list their migrations by hand, and one that is not listed would never run.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { ROOT } from '../support/command.mjs';

for (const service of ['audit-service', 'auth-service', 'room-service']) {
  it(`${service} lists each of its migrations under the version in its name`, () => {
    const source = join(ROOT, service, 'src');
    const code = readdirSync(source, { recursive: true })
      .filter((file) => file.endsWith('.rs'))
      .map((file) => readFileSync(join(source, file), 'utf8'));
    const [list] = /const MIGRATIONS[^;]*/.exec(code.join(''));
    const listed = [...list.matchAll(/\((\d+),[^/]*[./]+migrations\/(\1_\w+\.sql)/g)].map(
      ([, , file]) => file,
    );
    assert.deepEqual(listed.sort(), readdirSync(join(ROOT, service, 'migrations')).sort());
  });
}
