// The relay on stores as operators have them: with a standby, behind PgBouncer, shared by mistake, or emptied.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { connect as connectTcp } from 'node:net';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { start, TABWIRE } from '../support/command.mjs';
import { DatabaseTap } from '../support/database-tap.mjs';
import { dial, dialAndAdmit } from '../support/link.mjs';
import { sumOfSeries } from '../support/metrics.mjs';
import { freePort } from '../support/ports.mjs';
import { OWNER, sql, startStandby } from '../support/standby.mjs';
import { until } from '../support/wait.mjs';
import { serve, untilWritten } from './support/hosted.mjs';
import {
  findProgram,
  isListening,
  launch,
  run,
  startPostgres,
  startRedis,
  stop,
  temporaryFolder,
} from './support/programs.mjs';

const NAMES = { user: 'tabwire', password: 'test', database: 'tabwire' };
const WRITE = { name: 'write', description: 'Writes.' };

const folder = temporaryFolder();
after(() => rmSync(folder, { recursive: true }));

const urlOf = (port, database = 'tabwire') => `postgres://tabwire:test@127.0.0.1:${port}/${database}`;
const settingsWith = (more) => ({
  TABWIRE_HOME: join(folder, crypto.randomUUID()),
  TABWIRE_PORT: '0',
  TABWIRE_OPERATIONS_PORT: '0',
  TABWIRE_DRAIN_SECONDS: '0',
  TABWIRE_ALLOWED_ORIGINS: 'loopback',
  TABWIRE_MAX_CALLS_PER_MINUTE: '0',
  TABWIRE_MAX_REQUESTS_PER_USER: '0',
  TABWIRE_SECRET_KEY: 'a-test-key-that-protects-nothing-at-all',
  ...more,
});

/** `serve all`, and a member's client. */
async function startRelay(test, env) {
  const relay = await serve(env);
  test.after(() => stop(relay, 'SIGKILL'));
  const [, address] = /"address":"(.*?)"/.exec(relay.stderr);
  relay.print = async (...words) => (await run(TABWIRE, words, { env })).trim();
  const token = await relay.print('token', 'create', '--user', crypto.randomUUID());
  const client = await connect(`http://${address}/mcp`, token);
  return Object.assign(relay, { client, page: `ws://${address}/page` });
}

async function drivenPage(test, { page: url, client }) {
  const page = await dialAndAdmit(url, client, { tools: [WRITE], role: 'ROLE_DRIVER' });
  test.after(() => page.socket.terminate());
  page.answerAll();
  return page;
}

describe('PostgreSQL', () => {
  const data = join(folder, 'primary');
  let port, server;
  before(async () => {
    port = await freePort();
    server = await startPostgres({ ...NAMES, data, port });
  });
  after(() => stop(server, 'SIGINT'));

  async function newDatabase(name) {
    await sql(server.url, `CREATE DATABASE ${name}`);
    return name;
  }

  async function assertRefused(env) {
    const { status, stderr } = await start(TABWIRE, ['serve', 'all'], env).ended;
    assert.equal(status, 1);
    assert.match(stderr, /another relay is already running on this database/);
  }

  it('serves through a PgBouncer with default settings', async (test) => {
    const [pooled, database] = [await freePort(), await newDatabase('pooled')];
    const [settings, users] = ['pgbouncer.ini', 'users.txt'].map((name) => join(folder, name));
    const needed = `listen_addr = 127.0.0.1\nlisten_port = ${pooled}\nunix_socket_dir =\nauth_file = ${users}`;
    writeFileSync(settings, `[databases]\n* = host=127.0.0.1 port=${port}\n[pgbouncer]\n${needed}\n`);
    writeFileSync(users, '"tabwire" "test"\n');
    const pgbouncer = launch(findProgram(['pgbouncer'], ['/usr/sbin']), [settings], OWNER);
    test.after(() => stop(pgbouncer, 'SIGQUIT'));
    await until('PgBouncer', () => isListening(pooled));

    const env = settingsWith({ TABWIRE_DATABASE_URL: urlOf(pooled, database) });
    const first = await startRelay(test, env);
    assert.equal((await first.client.call((await drivenPage(test, first)).id, 'write')).outcome, 'ok');
    await assertRefused(env);
    // PgBouncer keeps the server's session, which must not keep the claim.
    assert.equal((await stop(first)).status, 0);
    const second = await startRelay(test, env);
    assert.equal((await second.client.call((await drivenPage(test, second)).id, 'write')).outcome, 'ok');
    assert.match(await second.print('audit', 'verify'), /Marked gaps: 0/);
  });

  it('refuses a second `serve all`, which leaves no gap, and takes one after a crash', async (test) => {
    const env = settingsWith({ TABWIRE_DATABASE_URL: urlOf(port, await newDatabase('shared')) });
    const first = await startRelay(test, env);
    const page = await drivenPage(test, first);
    await assertRefused(settingsWith({ TABWIRE_DATABASE_URL: env.TABWIRE_DATABASE_URL }));
    assert.equal((await first.client.call(page.id, 'write')).outcome, 'ok');
    assert.match(await first.print('audit', 'verify'), /Marked gaps: 0/);
    await stop(first, 'SIGKILL');
    await startRelay(test, env);
  });

  it('stops a relay whose claim on the database was taken while it was cut off', async (test) => {
    const url = urlOf(port, await newDatabase('taken'));
    const tap = await DatabaseTap.before(url);
    const first = await startRelay(test, settingsWith({ TABWIRE_DATABASE_URL: tap.url }));
    first.child.kill('SIGSTOP');
    tap.disconnect();
    await startRelay(test, settingsWith({ TABWIRE_DATABASE_URL: url }));
    first.child.kill('SIGCONT');
    const { status, stderr } = await first.ended;
    assert.equal(status, 1);
    assert.match(stderr, /lost its claim .* another relay is already running/);
  });

  it('drops connections that are open when their server turns read-only', async (test) => {
    const env = settingsWith({ TABWIRE_DATABASE_URL: urlOf(port, await newDatabase('demoted')) });
    const relay = await startRelay(test, env);
    const page = await drivenPage(test, relay);
    async function setReadOnly(value) {
      await sql(server.url, `ALTER SYSTEM SET default_transaction_read_only = ${value}`);
      await sql(server.url, 'SELECT pg_reload_conf()');
    }
    const sessions = "SELECT pid FROM pg_stat_activity WHERE datname = 'demoted'";
    const old = (await sql(server.url, sessions)).split('\n');
    await setReadOnly('on');
    try {
      await until(
        'the old ones to end',
        async () => !(await sql(server.url, `${sessions} AND pid IN (${old})`)),
      );
    } finally {
      await setReadOnly('off');
    }
    await untilWritten(relay.client, page);
  });

  // The last, since it leaves the server a standby.
  it('writes again after a failover, though its address led to the demoted server meanwhile', async (test) => {
    const tap = await DatabaseTap.before(urlOf(port));
    const operations = await freePort();
    const relay = await startRelay(
      test,
      settingsWith({ TABWIRE_DATABASE_URL: tap.url, TABWIRE_OPERATIONS_PORT: `${operations}` }),
    );
    const storeUp = async () =>
      sumOfSeries(await fetch(`http://127.0.0.1:${operations}/metrics`), 'tabwire_store_up');
    const page = await drivenPage(test, relay);

    const standby = await startStandby(server.url, join(folder, 'standby'));
    test.after(standby.stop);
    const streaming = "SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'";
    await until('the standby to follow', () => sql(server.url, streaming));
    assert.equal((await relay.client.call(page.id, 'write')).outcome, 'ok');

    await stop(server, 'SIGINT');
    await standby.promote();
    writeFileSync(join(data, 'standby.signal'), '');
    server = await startPostgres({ ...NAMES, data, port });
    await until('the relay to say why', () => relay.stderr.includes('the server is read-only'));
    await until('the store to count as down', async () => (await storeUp()) === 0);

    tap.port = standby.port;
    await untilWritten(relay.client, page);
    assert.match(await relay.print('audit', 'verify'), /intact/);
  });
});

describe('Redis', () => {
  it('has `serve all` replace its codes when it is emptied', async (test) => {
    const port = await freePort();
    const redis = await startRedis(folder, port);
    test.after(() => stop(redis));
    const relay = await startRelay(test, settingsWith({ TABWIRE_REDIS_URL: `redis://127.0.0.1:${port}` }));
    const page = await dial(relay.page);
    test.after(() => page.socket.terminate());
    page.send({ hello: {} });
    await page.next('pairingCode');

    await once(connectTcp(port, '127.0.0.1').end('FLUSHALL\r\n').resume(), 'close');
    const pairing = relay.client.tool('pair_page', { code: (await page.next('pairingCode')).code });
    const [{ id, user }] = await until('a request', async () => (await page.next('roster')).requests);
    page.send({ consent: { grants: [{ userId: user.id, role: 'ROLE_OBSERVER', requestId: id }] } });
    assert.equal((await pairing).outcome, 'ok');
  });
});
