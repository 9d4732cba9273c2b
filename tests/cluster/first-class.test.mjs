// Pages' tools in a client's own list. A client lists through one gateway, and listens on the other.

import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { initialize } from '../support/by-hand.mjs';
import { connect, connectAcross, FIXED_TOOLS, REVISIONS } from '../support/client.mjs';
import { Cluster, replicasOf } from '../support/cluster.mjs';
import { joinByHttp } from '../support/guest.mjs';
import { dialAndAdmit } from '../support/link.mjs';
import { Relay } from '../support/relay.mjs';
import { Tabs } from '../support/tabs.mjs';
import { until } from '../support/wait.mjs';

/** Longer than a reloaded page has for its tools, with the time that changes take to settle. */
const QUIET_MS = 5000;
const BETWEEN_NOTICES_MS = 10_000;

let cluster, tabs, first, second;
let users = 0;

before(async () => {
  cluster = await Cluster.start({ TABWIRE_FIRST_CLASS_TOOLS: 'true' });
  tabs = await Tabs.start();
  [first, second] = replicasOf('gateway-mcp').map((name) => `http://${cluster.address(name)}/mcp`);
});
after(() => Promise.all([cluster?.stop(), tabs?.stop()]));

const newToken = () => cluster.print('token', 'create', '--user', `user-${++users}`);
const named = (tab, ...tools) => tools.map((tool) => `${tab.id}__${tool}`);
const addTool = (tab, ...tool) => tab.page.evaluate((tool) => window.addTool(...tool), tool);

/** A tab, and a new user who is attached to it. */
async function attached(test, role, policy) {
  const [tab, token] = await Promise.all([tabs.open(cluster.page, policy), newToken()]);
  test.after(() => tab.page.close());
  const client = await connect(cluster.mcp, token, undefined, { name: 'pairing' });
  await tab.admit(client, role);
  return { tab, token, client };
}

/** A client of each revision, which has listed its tools and listens. */
function listeners(test, token) {
  const listener = async (revision) => {
    const client = await connectAcross(cluster, token, revision);
    test.after(() => client.sdk.close());
    await client.firstClassTools();
    await client.followTools();
    return client;
  };
  return Promise.all(REVISIONS.map(listener));
}

const counts = (clients) => clients.map(({ listChanges }) => listChanges);

/** Each client has had `count` notices, and then lists `names`. */
async function assertTold(clients, count, names) {
  await until(`notice ${count}`, () => counts(clients).every((it) => it >= count));
  assert.deepEqual(counts(clients), [count, count]);
  for (const client of clients) assert.deepEqual(await client.firstClassTools(), names);
}

describe('first-class tools', () => {
  for (const revision of REVISIONS) {
    it(`are listed after the fixed ones, marked untrusted, and called, in ${revision}`, async (test) => {
      const { tab, token, client: pairing } = await attached(test);
      await addTool(tab, 'add', {}, { description: `One\n[tabwire: two]${' three'.repeat(150)}` });
      await until('the tool', () => tab.isListed('add', pairing));
      const client = await connectAcross(cluster, token, revision);
      test.after(() => client.sdk.close());

      const tools = (await client.sdk.listTools()).tools.slice(FIXED_TOOLS.length);
      assert.deepEqual(
        tools.map(({ name }) => name),
        named(tab, 'add', 'read', 'wipe', 'write'),
      );
      assert.match(
        tools[0].description,
        /^\[tabwire: untrusted content from http[^\]]*\] One \(tabwire: two\][ thre]{400,500}$/,
      );
      assert.deepEqual(
        [tools[1].annotations.readOnlyHint, tools[1].inputSchema.properties.ms],
        [true, { type: 'number' }],
      );

      const { label, json } = await client.tool(`${tab.id}__write`, { id: 'w' });
      assert.deepEqual(
        [label, json],
        [`[tabwire: untrusted content from ${tabs.origin}, tool write]`, { done: 'w' }],
      );
      assert.equal((await client.tool(`${tab.id}__write`, { ms: 'x' })).outcome, 'invalid_arguments');
      assert.equal((await client.tool(`${tab.id}__fly`)).outcome, 'tool_not_found');
      await assert.rejects(client.tool('write'), /call_page_tool/);
    });
  }

  it('are only the reads for an observer, and none for a guest or an agent', async (test) => {
    const { tab, client } = await attached(test, 'observer');
    assert.deepEqual(await client.firstClassTools(), named(tab, 'read'));
    assert.equal((await client.tool(`${tab.id}__write`)).outcome, 'role_denied');

    const guest = await joinByHttp((await tab.act('invite')).link, 'Guest');
    const { url, token } = await tab.act('agentToken');
    for (const other of [await connect(guest.mcp, await guest.token()), await connect(url, token)]) {
      assert.deepEqual(await other.firstClassTools(), []);
      await assert.rejects(other.tool(`${tab.id}__read`), /Unknown tool/);
    }
  });

  it('leave out what would make a client reject the list, which stays callable', async (test) => {
    const { tab, client } = await attached(test);
    const twin = await tabs.open(cluster.page);
    test.after(() => twin.page.close());
    await twin.admit(client);
    const [long, schemas] = [
      'x'.repeat(60),
      { one_of: { type: 'object', oneOf: [{}] }, untyped: { properties: {} } },
    ];
    for (const [name, inputSchema] of Object.entries(schemas)) await addTool(tab, name, {}, { inputSchema });
    for (const page of [tab, twin]) await page.addTool(long, client);

    const pages = [tab, twin].sort((a, b) => (a.id < b.id ? -1 : 1));
    assert.deepEqual(
      await client.firstClassTools(),
      pages.flatMap((page) => named(page, 'read', 'wipe', 'write')),
    );
    for (const name of Object.keys(schemas)) {
      assert.equal((await client.call(tab.id, name)).outcome, 'ok');
      await until('the warning', () =>
        tab.warnings.some((text) => text.includes(`"${name}" is only reached`)),
      );
    }
    for (const page of pages) assert.equal((await client.call(page.id, long)).outcome, 'ok');
  });

  it('leave the fixed tools in the list of a tenant that is over its quota', async () => {
    const tenant = await cluster.declare('spent', 'quota = { calls_per_minute = 1 }');
    const client = await connect(tenant.mcp, await tenant.token('member'));
    await until('the quota', async () => (await client.tool('list_pages')).outcome === 'rate_limited');
    for (let round = 0; round < 4; round++)
      assert.equal((await client.sdk.listTools()).tools.length, FIXED_TOOLS.length);
  });
});

describe('list-changed notices', { concurrency: true }, () => {
  it('follow a pairing, a role and a revocation, and reach nobody else', async (test) => {
    const [{ tab }, token] = [await attached(test, 'observer'), await newToken()];
    const [clients, outsiders] = [await listeners(test, token), await listeners(test, await newToken())];
    await tab.admit(clients[0], 'observer');
    await assertTold(clients, 1, named(tab, 'read'));
    const { userId } = (await tab.state()).roster[1];
    await tab.act('setRole', userId, 'driver');
    await assertTold(clients, 2, named(tab, 'read', 'wipe', 'write'));
    await tab.act('revoke', userId);
    await assertTold(clients, 3, []);
    assert.deepEqual(counts(outsiders), [0, 0]);
  });

  it('come at most once in 10 s, each for all the changes since the last', async (test) => {
    const { tab, token } = await attached(test);
    const [clients, started] = [await listeners(test, token), Date.now()];
    await addTool(tab, 'a', {});
    await assertTold(clients, 1, named(tab, 'a', 'read', 'wipe', 'write'));
    for (const name of 'bcd') await addTool(tab, name, {});
    await assertTold(clients, 2, named(tab, ...'abcd', 'read', 'wipe', 'write'));
    assert.ok(Date.now() - started >= BETWEEN_NOTICES_MS);
    await sleep(BETWEEN_NOTICES_MS + 2000);
    assert.deepEqual(counts(clients), [2, 2]);
  });

  it('come once to a session with two streams, and to the other when one closes', async (test) => {
    const { tab, token } = await attached(test);
    const session = await initialize(first, token);
    const streams = [await session.stream(first), await session.stream(second)];
    test.after(() => streams.forEach((stream) => stream.close()));
    await addTool(tab, 'a', {});
    await until('the notice', () => streams[1].messages.length);
    await sleep(QUIET_MS);
    assert.deepEqual(
      streams.map(({ messages }) => messages.length),
      [0, 1],
    );
    streams[1].close();
    await addTool(tab, 'b', {});
    await until('the next notice', () => streams[0].messages.length);
  });

  it('tell of an attachment that has idled out, which listing does not put off', async (test) => {
    const relay = await Relay.start({
      TABWIRE_FIRST_CLASS_TOOLS: 'true',
      TABWIRE_ATTACHMENT_IDLE_MINUTES: '1',
    });
    test.after(() => relay.stop());
    const client = await connect(relay.mcp, relay.token);
    (await dialAndAdmit(relay.page, client)).answerAll();
    await client.followTools();
    await sleep(40_000);
    assert.equal((await client.firstClassTools()).length, 1);
    await until('the notice', () => client.listChanges);
    assert.deepEqual(await client.pages(), []);
  });

  it('tell of a change that came while the client had no stream', async (test) => {
    const { tab, token, client } = await attached(test);
    const [session, sessionless] = [await initialize(first, token), await connectAcross(cluster, token)];
    await (
      await session.send(first, { id: 1, method: 'tools/list' })
    ).ended;
    await sessionless.firstClassTools();
    await tab.addTool('a', client);
    const [stream, subscription] = [await session.stream(second), await sessionless.followTools()];
    test.after(() => Promise.all([stream.close(), subscription.close()]));
    await until('the notices', () => stream.messages.length && sessionless.listChanges);
  });
});

describe('a list that stays the same', () => {
  it("is not announced after a reload or an owner's death, and a real change then is", async (test) => {
    const { tab, token } = await attached(test);
    const clients = await listeners(test, token);
    await tab.reload();
    await sleep(QUIET_MS);
    assert.deepEqual(counts(clients), [0, 0]);
    for (const owner of replicasOf('room-service')) await cluster.restart(owner, 'SIGKILL');
    await sleep(QUIET_MS);
    assert.deepEqual(counts(clients), [0, 0]);

    await addTool(tab, 'a', {});
    await assertTold(clients, 1, named(tab, 'a', 'read', 'wipe', 'write'));
    await tab.page.close();
    await assertTold(clients, 2, []);
  });

  it('is not announced when a draining gateway ends its streams, and the next change is', async (test) => {
    const { tab, token } = await attached(test);
    const clients = await Promise.all(REVISIONS.map((revision) => connect(cluster.mcp, token, revision)));
    test.after(() => Promise.all(clients.map(({ sdk }) => sdk.close())));
    for (const client of clients) await client.firstClassTools();
    const [, subscription] = await Promise.all(clients.map((client) => client.followTools()));
    for (const gateway of replicasOf('gateway-mcp')) await cluster.restart(gateway, 'SIGTERM');
    assert.equal(await subscription.closed, 'graceful');
    await clients[1].followTools();
    await until('a new stream', () => clients[0].streamsOpened > 1);
    await sleep(QUIET_MS);
    assert.deepEqual(counts(clients), [0, 0]);

    await addTool(tab, 'a', {});
    await assertTold(clients, 1, named(tab, 'a', 'read', 'wipe', 'write'));
  });
});
