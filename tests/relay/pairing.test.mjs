import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { useScene } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';

describe('pairing and roles', () => {
  const scene = useScene({ env: { TABWIRE_MAX_USERS_PER_PAGE: '2' } });

  it('takes a code as a person types it, and from that person alone', async () => {
    const [tab, client] = [await scene.open({ autoApprove: 'observer' }), await scene.client('typist')];
    const code = await tab.code();
    const typed = ` ${code.toLowerCase().replace('-', ' ').replaceAll('0', 'O').replaceAll('1', 'l')}\r\n`;
    assert.equal((await client.tool('pair_page', { code: typed })).json.role, 'observer');
    assert.equal((await client.tool('pair_page', { code })).json.role, 'observer');
    const other = await scene.client('onlooker');
    assert.equal((await other.tool('pair_page', { code })).outcome, 'pairing_expired');

    const shown = { page: tab.id, origin: scene.tabs.origin, path: '/', title: 'Test page' };
    assert.deepEqual(await client.pages(), [
      { ...shown, role: 'observer', state: 'awake', toolCount: 3, lastInFront: true },
    ]);
  });

  it('ends a code when the operator asks for a new one', async () => {
    const [tab, client] = [await scene.open(), await scene.client('late')];
    const code = await tab.code();
    assert.equal(await tab.act('rotatePairing'), true);
    assert.notEqual(await tab.code(), code);
    assert.equal((await client.tool('pair_page', { code })).outcome, 'pairing_expired');
  });

  it('shows who asks, and keeps out whoever is denied', async () => {
    const [tab, client] = [await scene.open(), await scene.client('Second User', '2025-11-25')];
    const pairing = client.tool('pair_page', { code: await tab.code() });
    const { requestId, user, client: through } = await tab.request();
    assert.deepEqual(user, { userId: 'second-user', name: 'Second User', kind: 'member' });
    assert.deepEqual(through, { name: 'client-2025-11-25', version: '1.0' });
    assert.equal((await client.call(tab.id, 'read')).outcome, 'not_attached');

    assert.deepEqual([await tab.act('deny', requestId), await tab.act('deny', requestId)], [true, false]);
    assert.equal((await pairing).outcome, 'denied_by_operator');
    assert.deepEqual(await client.pages(), []);
  });

  it('seats one driver too many as an observer, and one person too many not at all', async () => {
    const { tab } = await scene.driven();
    const [second, third] = [await scene.client('second'), await scene.client('third')];
    assert.equal(await tab.admit(second, 'driver'), 'observer');
    const { tools } = (await second.tool('list_page_tools', { page: tab.id })).json;
    assert.deepEqual(
      tools.filter((tool) => tool.allowed).map((tool) => tool.name),
      ['read'],
    );
    assert.match((await third.tool('pair_page', { code: await tab.code() })).text, /2 people.*MAX_USERS/);

    assert.equal(await tab.act('setRole', 'second', 'driver'), false);
    assert.equal(await tab.act('setRole', 'driver', 'observer'), true);
    assert.equal(await tab.act('setRole', 'second', 'driver'), true);
    const drives = ({ page, role }) => page === tab.id && role === 'driver';
    await until('the new role', async () => (await second.pages()).some(drives));
    assert.equal((await second.call(tab.id, 'write')).outcome, 'ok');
  });

  it("shares an attachment between one user's clients, and detaches them all", async () => {
    const { tab, client, call } = await scene.driven();
    const other = await scene.client('DRIVER', '2025-11-25');
    assert.equal((await other.call(tab.id, 'write')).outcome, 'ok');
    assert.equal((await call('write')).outcome, 'ok');
    await tab.when('both clients', (state) => state.roster[0].clients.length === 2);

    const detached = await client.tool('detach_page', { page: tab.id });
    assert.deepEqual(detached.structuredContent, { page: tab.id, detached: true });
    assert.equal((await other.call(tab.id, 'read')).outcome, 'not_attached');
    await tab.when('an empty roster', (state) => state.roster.length === 0);
  });

  it("answers for someone else's page as for one that never existed", async () => {
    const [{ tab }, outsider] = [await scene.driven(), await scene.client('outsider')];
    for (const [name, more] of [['call_page_tool', { tool: 'read' }], ['list_page_tools'], ['detach_page']]) {
      const ask = async (page) => (await outsider.tool(name, { page, ...more })).text;
      assert.match(await ask(tab.id), /^not_attached: /);
      assert.equal(await ask(tab.id), await ask('pg_000000000000'));
    }
  });

  it('ends the room for everyone when the page closes it', async () => {
    const { tab, client, call } = await scene.driven();
    const other = await scene.open();
    await other.admit(client);
    assert.equal(await tab.act('close'), true);
    assert.equal((await tab.state()).link, 'closed');
    assert.match((await call('read')).text, new RegExp(`^page_gone: .*live pages: ${other.id}`));
    assert.equal((await client.pages()).find(({ page }) => page === tab.id).state, 'gone');
  });
});
