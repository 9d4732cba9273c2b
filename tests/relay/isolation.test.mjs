// No write runs unaudited, and neither a tenant nor a guest can stop another.

import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, afterEach, before, describe, it } from 'node:test';
import { read } from '../../tools/site/manual.mjs';
import { clockAt } from '../compatibility/support/hosted.mjs';
import { run } from '../deploy/support/programs.mjs';
import { connect } from '../support/client.mjs';
import { jsonLines, TABWIRE } from '../support/command.mjs';
import { guestClient } from '../support/guest.mjs';
import { Relay } from '../support/relay.mjs';
import { Tabs } from '../support/tabs.mjs';
import { until } from '../support/wait.mjs';

const YEAR_MS = 365 * 86_400_000;

let relay, tabs;
before(async () => ([relay, tabs] = await Promise.all([Relay.start(), Tabs.start()])));
afterEach(() => tabs.closeAll());
after(() => Promise.all([relay?.stop(), tabs?.stop()]));

const printWith = async (env, ...words) =>
  (await run(TABWIRE, [...words, '--home', relay.home], { env })).trim();
const print = (...words) => printWith({}, ...words);
const logOf = async (tenant) => jsonLines(await print('audit', 'list', '--json', '--tenant', tenant));

/** Node 20 has no SQLite of its own. */
function sql(statement) {
  const program = 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])';
  return run('python3', ['-c', program, join(relay.home, 'tabwire.db'), statement]);
}

async function declare(name, lines = '') {
  const file = join(relay.home, 'tenant.toml');
  await writeFile(file, `[[tenant]]\nname = "${name}"\norigins = ["loopback"]\n${lines}`);
  await print('tenant', 'apply', file);
}

async function signIn(tenant) {
  const token = await print('token', 'create', '--tenant', tenant, '--user', 'desk');
  return connect(relay.mcp.replace('/mcp', `/t/${tenant}/mcp`), token);
}

async function driven(tenant, policy) {
  const [tab, client] = [
    await tabs.open(relay.page.replace('/page', `/t/${tenant}/page`), policy),
    await signIn(tenant),
  ];
  await tab.admit(client);
  return { tab, client, write: async () => (await client.call(tab.id, 'write')).outcome };
}

describe('a tenant that is made again', () => {
  it('has its writes audited, whatever the clock that deleted the last one', async () => {
    await declare('again');
    for (const offset of [YEAR_MS, -YEAR_MS]) {
      await printWith(await clockAt(Date.now() + offset), 'tenant', 'delete', 'again', '--yes');
      assert.doesNotMatch(await print('tenant', 'list'), /again/);
      await declare('again');
      assert.equal(await (await driven('again')).write(), 'ok');
      const log = await logOf('again');
      assert.equal(log[0].action, 'tenant_created');
      assert.equal(log.filter(({ kind }) => kind === 'intent').length, 1);
      await tabs.closeAll();
    }
  });

  it('inherits no room, though no relay saw the deletion', async () => {
    await declare('unseen');
    const { tab } = await driven('unseen');
    await relay.kill('SIGTERM');
    await print('tenant', 'delete', 'unseen', '--yes');
    await declare('unseen');
    await relay.resume();
    await tab.when('a new room', ({ link, pageId }) => link === 'linked' && pageId !== tab.id);
    assert.deepEqual((await tab.state()).roster, []);
    assert.deepEqual(await (await signIn('unseen')).pages(), []);
    assert.ok((await logOf('unseen')).every(({ page }) => page !== tab.id));
  });
});

describe('a log that takes no record', () => {
  it("stops only its own tenant's writes, and has a gap once it is repaired", async () => {
    for (const tenant of ['broken', 'sound']) await declare(tenant);
    const [broken, sound] = [await driven('broken'), await driven('sound')];
    await until('the seat in the log', async () => (await logOf('broken')).at(-1).action === 'attached');
    await sql("UPDATE audit_heads SET seq = seq - 1 WHERE tenant = 'broken'");
    for (const tenant of ['broken', 'sound'])
      await print('token', 'create', '--tenant', tenant, '--user', 'late');
    for (let round = 0; round < 3; round++)
      assert.deepEqual(await Promise.all([broken.write(), sound.write()]), ['unavailable', 'ok']);
    assert.deepEqual(await broken.tab.reported('start'), []);
    const hasLate = async (tenant) =>
      (await logOf(tenant)).some(({ action, user }) => action && user?.startsWith('late'));
    assert.ok(await hasLate('sound'));

    await sql(/UPDATE audit_heads[^`]*/.exec(read('docs/audit.md'))[0].replaceAll('school', 'broken'));
    assert.equal(await broken.write(), 'ok');
    await until('the records that waited', () => hasLate('broken'));
    assert.ok((await logOf('broken')).some(({ cause }) => cause === 'log_broken'));
    assert.match(await print('audit', 'verify', '--tenant', 'broken'), /intact/);
  });
});

describe('a guest', () => {
  const QUOTA = 10;

  async function outcomes(times, call) {
    const counts = {};
    for (let count = 0; count < times; count++) {
      const outcome = await call();
      counts[outcome] = (counts[outcome] ?? 0) + 1;
    }
    return counts;
  }

  /** Pairing and joining have spent two calls. */
  async function withGuest(tenant) {
    await declare(tenant, `quota = { calls_per_minute = ${QUOTA} }`);
    const { tab, write } = await driven(tenant, { invites: 'watch' });
    const guest = await guestClient(
      (await tab.act('invite', { label: 'Class', role: 'observer' })).link,
      'Guest',
    );
    return { write, asGuest: async (tool) => (await guest.call(tab.id, tool)).outcome };
  }

  it("spends none of the tenant's quota on calls that are refused", async () => {
    const { write, asGuest } = await withGuest('refused');
    const tries = await outcomes(3 * QUOTA, () => asGuest('write'));
    assert.deepEqual(Object.keys(tries), ['role_denied', 'rate_limited']);
    assert.deepEqual(await outcomes(QUOTA - 2, write), { ok: QUOTA - 2 });
  });

  it('leaves half of it to the members', async () => {
    const { write, asGuest } = await withGuest('served');
    assert.deepEqual(Object.keys(await outcomes(2 * QUOTA, () => asGuest('read'))), ['ok', 'rate_limited']);
    assert.deepEqual(await outcomes(QUOTA / 2, write), { ok: QUOTA / 2 });
  });
});

describe('a command on a wrong clock', () => {
  it('takes a removed member off the tab', async () => {
    await declare('slow');
    const { tab } = await driven('slow');
    await printWith(await clockAt(Date.now() - YEAR_MS), 'member', 'remove', '--tenant', 'slow', 'desk');
    await tab.when('nobody', ({ roster }) => roster.length === 0);
  });

  it('retires no key, and ends no session', async () => {
    const client = await connect(relay.mcp, relay.token, '2025-11-25');
    await print('keys', 'rotate');
    await printWith(await clockAt(Date.now() + YEAR_MS), 'keys', 'rotate');
    assert.deepEqual(await client.pages(), []);
  });
});
