// A backup is taken while the relay runs, the relay is lost, and a new one is restored in its place.

import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { Cluster } from '../support/cluster.mjs';
import { start, tabwire, TABWIRE } from '../support/command.mjs';
import { freePort } from '../support/ports.mjs';
import { statusOf } from '../support/sign-in.mjs';
import { Tabs } from '../support/tabs.mjs';
import { serve, untilWritten } from './support/hosted.mjs';
import { run, startPostgres, stop, temporaryFolder } from './support/programs.mjs';

let tabs, folder;
before(async () => ([tabs, folder] = [await Tabs.start(), temporaryFolder()]));
after(async () => {
  await tabs?.stop();
  rmSync(folder, { recursive: true });
});

const print = async (env, ...words) => (await run(TABWIRE, words, { env })).trim();
const inSchool = (env, ...words) => print(env, ...words, '--tenant', 'school');
const shell = (line, file, env) => start('sh', ['-c', `"$0" ${line} "$1"`, TABWIRE, file], env).ended;

/** Leaves what a backup must keep, and returns what checks that it did. */
async function use(base, env) {
  const [mcp, page] = [`${base}/t/school/mcp`, `${base.replace('http', 'ws')}/t/school/page`];
  const tokens = {};
  for (const user of ['driver', 'watcher', 'gone'])
    tokens[user] = await inSchool(env, 'token', 'create', '--user', user);
  await inSchool(env, 'token', 'revoke', '--user', 'gone');
  const [driver, watcher] = [await connect(mcp, tokens.driver), await connect(mcp, tokens.watcher)];
  const tab = await tabs.open(page);
  await tab.admit(driver);
  await tab.admit(watcher, 'observer');
  assert.equal((await driver.call(tab.id, 'write')).outcome, 'ok');
  const checkpoint = join(folder, `${tab.id}.json`);
  writeFileSync(checkpoint, await inSchool(env, 'audit', 'checkpoint'));
  const [tenant, log] = [await print(env, 'tenant', 'show', 'school'), await inSchool(env, 'audit', 'list')];
  assert.match(log, /intent/);

  return async (restored) => {
    assert.equal(await print(restored, 'tenant', 'show', 'school'), tenant);
    await untilWritten(driver, tab);
    assert.equal((await watcher.call(tab.id, 'read')).outcome, 'ok');
    assert.equal((await watcher.call(tab.id, 'write')).outcome, 'role_denied');
    assert.equal(await statusOf(mcp, tokens.gone), 401);
    assert.ok((await inSchool(restored, 'audit', 'list')).startsWith(log));
    assert.match(await inSchool(restored, 'audit', 'verify', '--checkpoint', checkpoint), /intact/);
    await tab.page.close();
  };
}

describe('PostgreSQL', () => {
  it("keeps a fleet's tenants, tokens, grants and log, through pg_dump and an empty cluster", async (test) => {
    const cluster = await Cluster.start();
    test.after(() => cluster.stop());
    const check = await use(cluster.base, { TABWIRE_CONFIG: join(cluster.folder, 'admin.toml') });
    const [url, key] = ['database_url', 'secret_key'].map((name) => cluster.setting('admin', name));
    const dump = join(folder, 'tabwire.dump');
    await run('pg_dump', ['--format=custom', '--file', dump, url]);
    await cluster.stop();

    const empty = { data: join(folder, 'postgres'), user: 'other', password: 'other', database: 'restored' };
    const postgres = await startPostgres({ ...empty, port: await freePort() });
    let relay;
    test.after(() => stop(relay).then(() => stop(postgres, 'SIGINT')));
    await run('pg_restore', [
      '--no-owner',
      '--no-acl',
      '--single-transaction',
      '--dbname',
      postgres.url,
      dump,
    ]);
    const env = {
      TABWIRE_HOME: join(folder, 'unused'),
      TABWIRE_DATABASE_URL: postgres.url,
      TABWIRE_SECRET_KEY: key,
      TABWIRE_PORT: new URL(cluster.base).port,
    };
    const withOtherKey = await tabwire(['tenant', 'list'], { ...env, TABWIRE_SECRET_KEY: 'x'.repeat(32) });
    assert.match(withOtherKey.stderr, /encrypted under another key/);

    // As after a rollback, the database is ahead of this release.
    for (const service of ['auth', 'audit', 'room']) {
      const columns = 'version, description, success, checksum, execution_time';
      await run('psql', [
        '-c',
        `INSERT INTO ${service}_migrations (${columns}) VALUES (9999, '', true, '', 0)`,
        postgres.url,
      ]);
    }
    relay = await serve(env);
    await check(env);
    assert.match((await shell('backup >', join(folder, 'none'), env)).stderr, /pg_dump/);
  });
});

describe('SQLite', () => {
  const home = (name) => ({ TABWIRE_HOME: join(folder, name) });
  const backup = () => join(folder, 'tabwire.db');

  it('keeps the same, through tabwire backup and restore', async (test) => {
    const port = String(await freePort());
    const [lost, restored] = ["it's lost?", 'restored'].map((name) => ({
      ...home(name),
      TABWIRE_PORT: port,
    }));
    let relay = await serve(lost);
    test.after(() => stop(relay));
    await print(lost, 'tenant', 'create', 'school', '--origin', 'loopback');
    const check = await use(`http://127.0.0.1:${port}`, lost);
    const taken = await shell('backup >', backup(), lost);
    assert.equal(taken.status, 0, taken.stderr);
    assert.match(taken.stderr, /Also keep .*secret-key/);
    assert.match((await shell('restore <', backup(), lost)).stderr, /already running/);
    await stop(relay, 'SIGKILL');

    assert.equal((await shell('restore <', backup(), restored)).status, 0);
    copyFileSync(join(lost.TABWIRE_HOME, 'secret-key'), join(restored.TABWIRE_HOME, 'secret-key'));
    rmSync(lost.TABWIRE_HOME, { recursive: true });
    relay = await serve(restored);
    await check(restored);
  });

  it('restores over nothing, and from nothing that is not whole', async () => {
    assert.match((await shell('restore <', backup(), home('restored'))).stderr, /is in the way/);
    const whole = readFileSync(backup());
    for (const broken of ['', 'not a database', whole.subarray(0, whole.length - 8192)]) {
      writeFileSync(join(folder, 'broken'), broken);
      const { status, stderr } = await shell('restore <', join(folder, 'broken'), home('new'));
      assert.deepEqual([status, readdirSync(join(folder, 'new'))], [1, ['relay.lock']]);
      assert.match(stderr, /not a complete backup/);
    }
    assert.match((await shell('backup >', join(folder, 'none'), home('typo'))).stderr, /no database at/);
    assert.ok(!existsSync(join(folder, 'typo')));
  });
});
