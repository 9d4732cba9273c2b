// The blocks that do not run from the Markdown here. crates/cli/src/tests.rs still checks their commands and flags.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { ROOT } from '../../support/command.mjs';
import { block } from './blocks.mjs';

const KUBERNETES = 'deploy/release/kubernetes';

/** The page, words of the block, why not, and the test in `tests/` that comes nearest. */
const NOT_RUN = [
  ['README.md', 'cargo xtask test', 'It is the test command itself', 'deploy/release/install'],
  ['docs/architecture.md', 'MCP client ─HTTP', 'A diagram'],
  [
    'docs/audit.md',
    'UPDATE audit_heads',
    'It needs a broken log, on which that test runs it',
    'relay/isolation',
  ],
  ['docs/commands.md', 'tabwire check dist', 'Each line starts a browser of its own', 'relay/check'],
  ['docs/compatibility.md', 'keep.mjs release', 'It writes a new release into the checkout'],
  ['docs/fleet.md', 'cargo xtask cluster', 'It starts a whole fleet', 'cluster/fleet'],
  ['docs/fleet.md', '"processes"', 'A sample of output', 'cluster/fleet'],
  ['docs/operate.md', 'room call', 'A diagram', 'cluster/operations'],
  ['docs/share-a-tab.md', 'claude mcp add', 'It needs Claude Code', 'cluster/guests'],
  ['docs/operate.md', 'docker push', 'It needs a release, Docker and a registry', 'deploy/release/image'],
  ['docs/fleet.md', 'deploy/trial.yaml', 'It needs Kubernetes', KUBERNETES],
  ['docs/fleet.md', 'kubectl create namespace', 'It needs Kubernetes', KUBERNETES],
  ['docs/operate.md', 'helm upgrade', 'It needs Kubernetes', KUBERNETES],
  ['docs/operate.md', 'pg_dump', 'It needs Kubernetes, where that test runs these lines', KUBERNETES],
  [
    'docs/operate.md',
    'pg_restore',
    'It needs Kubernetes, where that test runs most of these lines',
    KUBERNETES,
  ],
  ['docs/operate.md', 'OLD=', 'It needs Kubernetes, where that test runs these lines', KUBERNETES],
  ['docs/run-a-relay.md', 'docker compose up', 'It needs a Docker engine', 'deploy/release/compose'],
  ['docs/operate.md', 'tabwire backup', 'It needs a Docker engine', 'deploy/backup'],
  ['docs/quick-start.md', 'cargo install', 'It makes a release build', 'deploy/release/install'],
  ['docs/reliability.md', 'cargo xtask faults', 'It takes many minutes', 'cluster/faults'],
  ['docs/run-a-relay.md', /^tabwire doctor$/, 'It needs the public URL and its proxy', 'deploy/doctor'],
  ['docs/share-a-tab.md', 'tabwire lesson', 'It starts a browser and a class of its own', 'relay/lesson'],
];

export function notRun() {
  for (const [page, words] of NOT_RUN) block(page, words);

  it('that are not run have a reason, and name tests that exist', () => {
    for (const [page, words, reason, nearest] of NOT_RUN) {
      assert.ok(reason, `${page}: ${words}`);
      if (nearest) assert.ok(existsSync(join(ROOT, `tests/${nearest}.test.mjs`)), nearest);
    }
  });
}
