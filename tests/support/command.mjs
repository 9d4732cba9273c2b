import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const BUILDS = join(process.env.CARGO_TARGET_DIR ?? join(ROOT, 'target'), 'debug');
export const TABWIRE = process.env.TEST_BINARY ?? join(BUILDS, 'tabwire');
export const XTASK = join(BUILDS, 'xtask');

/** Starts a program without the developer's own Tabwire settings, and gathers what it prints. */
export function start(program, words, env = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(TABWIRE_|CARGO_PKG_)/.test(name));
  const child = spawn(program, words, { env: { ...Object.fromEntries(inherited), ...env } });
  const started = { child, stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => (started[stream] += text));
  }
  started.ended = once(child, 'close').then(([status]) => ({ ...started, status }));
  return started;
}

/** Runs `tabwire` to its end. */
export const tabwire = (words, env) => start(TABWIRE, words, env).ended;

/** The line of JSON that a server prints when it is ready. */
export async function readyLine({ child, ended }) {
  const failure = ended.then(({ stderr }) => Promise.reject(new Error(`It did not start:\n${stderr}`)));
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), failure]);
  return JSON.parse(line);
}

export const jsonLines = (text) => text.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
