// The parts of proto/ that outlive a release, against each release's descriptor image. The rest may change freely.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { run, temporaryFolder } from '../deploy/support/programs.mjs';
import { BUF, PROTO } from './support/contract.mjs';
import { releases } from './support/releases.mjs';

/** Each name stands for all the types that it uses, too. */
const STABLE = {
  'the page link': ['link.v1.PageFrame', 'link.v1.RelayFrame'],
  // What an `admin` certificate may call.
  "the administrator's methods": [
    'room.v1.Oversight',
    ...['Tenants', 'Members', 'Tokens', 'Keys'].map((service) => `auth.v1.${service}`),
    ...['List', 'Export', 'CountCalls', 'Sign', 'Verify'].map((method) => `audit.v1.Audit.${method}`),
  ],
};

for (const release of releases()) {
  for (const [part, names] of Object.entries(STABLE)) {
    it(`proto/ keeps ${part} of ${release.version}`, async (test) => {
      const folder = temporaryFolder();
      test.after(() => rmSync(folder, { recursive: true }));
      const promised = join(folder, 'promised.binpb');
      const types = names.map((name) => `--type=tabwire.${name}`);
      await run(BUF, ['build', release.path('proto.binpb'), ...types, '--output', promised]);
      await run(BUF, ['breaking', PROTO, '--against', promised]);
    });
  }
}
