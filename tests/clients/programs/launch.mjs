// Starts an agent where it can reach nothing but this test's own servers.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { networkInterfaces, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { ROOT } from '../../support/command.mjs';

export const INSTALLED = join(process.env.CARGO_TARGET_DIR ?? join(ROOT, 'target'), 'clients/node_modules');
export const MADE_UP_KEY = 'sk-made-up';
export const PROMPT = 'Show my overdue invoices.';

/**
 * `files` are written into a scratch home, by their paths in it. `env` is all that the program gets besides.
 * With `hasInput`, the result's `input` writes to its standard input.
 */
export async function launch({ command: [program, ...words], env, files, hasInput = false }) {
  const advice = 'An agent may run only where there is nothing but loopback. Use `cargo xtask test-clients`.';
  assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], advice);
  const home = await mkdtemp(join(tmpdir(), 'tabwire-agent-'));
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(home, path)), { recursive: true });
    await writeFile(join(home, path), typeof text === 'string' ? text : JSON.stringify(text));
  }
  const child = spawn(program, words, {
    cwd: home,
    env: { HOME: home, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, ...env },
    stdio: [hasInput ? 'pipe' : 'ignore', 'pipe', 'pipe'],
    // In a process group of its own, so that `stop` also ends what it starts.
    detached: true,
  });
  const running = { home, input: child.stdin, output: '', ended: once(child, 'exit') };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (running.output += text));
  running.stop = async () => {
    try {
      process.kill(-child.pid, 'SIGKILL');
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
    await running.ended;
    await rm(home, { recursive: true, force: true, maxRetries: 3 });
  };
  return running;
}
