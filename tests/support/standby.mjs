// A real PostgreSQL standby, which streams from a primary.

import assert from 'node:assert/strict';
import { chownSync, mkdirSync } from 'node:fs';
import { launch, postgresProgram, run, stop } from '../deploy/support/programs.mjs';
import { freePort } from './ports.mjs';
import { until } from './wait.mjs';

const NOBODY = 65534;
/** Neither PostgreSQL nor PgBouncer runs as root. */
export const OWNER = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

export const sql = async (url, statement) => (await run('psql', ['-Atc', statement, url])).trim();

/** Copies the primary into the new folder `data`, and follows it from there. */
export async function startStandby(primaryUrl, data) {
  const url = Object.assign(new URL(primaryUrl), { port: await freePort() });
  const options = { ...OWNER, cwd: '/', env: { PATH: process.env.PATH, PGDATA: data, LC_ALL: 'C' } };
  mkdirSync(data, { mode: 0o700 });
  if (OWNER.uid) chownSync(data, NOBODY, NOBODY);
  const words = ['-d', primaryUrl, '-D', data, '-R', '-c', 'fast', '-N'];
  const { status, log } = await launch(postgresProgram('pg_basebackup'), words, options).ended;
  assert.equal(status, 0, log);
  const server = launch(postgresProgram('postgres'), ['-h', '127.0.0.1', '-p', url.port, '-k', ''], options);
  await until('the standby', () => sql(url.href, 'SELECT 1').catch(() => false));
  return {
    port: Number(url.port),
    url: url.href,
    promote: async () => assert.equal(await sql(url.href, 'SELECT pg_promote()'), 't'),
    stop: () => stop(server, 'SIGINT'),
  };
}
