// The adapter's own check, against a relay that claims more than the tab allowed.

import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { listen } from '../support/link.mjs';
import { Tabs } from '../support/tabs.mjs';

const user = { id: 'member', name: 'Member' };
const DRIVER = 'ROLE_DRIVER';

describe('a relay that lies', () => {
  let tabs;
  before(async () => (tabs = await Tabs.start()));
  after(() => tabs.stop());

  /** The operator grants `granted`, if anything. The relay then says that the user drives. */
  async function linked(test, granted, policy) {
    const relay = await listen();
    test.after(() => tabs.closeAll().then(relay.close));
    const [tab, link] = [await tabs.attach(relay.url, policy), await relay.link];
    await link.next('hello');
    link.send({ welcome: { pageId: 'pg_000000000000', secret: 'secret' } });
    if (granted) {
      link.send({ roster: { requests: [{ id: 'request', user, ttlMs: 60_000 }] } });
      await tab.act('approve', (await tab.request()).requestId, granted);
    }
    link.send({ roster: { seats: [{ user, role: DRIVER }] } });

    let calls = 0;
    async function call(tool, claims) {
      const id = claims?.id ?? `call-${++calls}`;
      const frame = { id, user, role: DRIVER, tool, arguments: JSON.stringify({ id }), ttlMs: 45_000 };
      link.send({ call: { ...frame, write: tool !== 'read', ...claims } });
      return (await link.next('answer')).refusal?.reason ?? 'ran';
    }
    return { tab, link, call };
  }

  it('cannot seat someone whom the operator never approved', async (test) => {
    const { tab, call } = await linked(test);
    assert.equal(await call('read'), 'REASON_NOT_ATTACHED');
    assert.deepEqual([(await tab.state()).roster, await tab.reported('start')], [[], []]);
  });

  it('cannot make an observer a driver', async (test) => {
    const { tab, call } = await linked(test, 'observer');
    assert.equal(await call('write'), 'REASON_OBSERVER_CANNOT_WRITE');
    assert.equal(await call('write', { write: false }), 'REASON_OBSERVER_CANNOT_WRITE');
    assert.equal(await call('read', { id: 'read' }), 'ran');
    assert.deepEqual(await tab.reported('start'), ['read']);
    assert.equal((await tab.state()).roster[0].role, 'observer');
  });

  it('cannot pass a write off as a read, or run one twice', async (test) => {
    const { tab, call } = await linked(test, 'driver');
    assert.equal(await call('write', { write: false }), 'REASON_TOOL_CHANGED');
    assert.equal(await call('write', { role: 'ROLE_OBSERVER' }), 'REASON_OBSERVER_CANNOT_WRITE');
    assert.deepEqual([await call('write', { id: 'w' }), await call('write', { id: 'w' })], ['ran', 'ran']);
    assert.deepEqual(await tab.reported('start'), ['w']);
  });

  it('cannot confirm in the place of the operator, unless the page allows that', async (test) => {
    const strict = await linked(test, 'driver');
    assert.equal(await strict.call('wipe', { confirmedInClient: true }), 'REASON_NOT_CONFIRMED');
    assert.deepEqual(await strict.tab.reported('start'), []);
    const willing = await linked(test, 'driver', { confirmVia: 'client' });
    assert.equal(await willing.call('wipe', { confirmedInClient: true }), 'ran');
  });

  it('cannot ignore a revocation or a pause', async (test) => {
    const { tab, link, call } = await linked(test, 'driver');
    await tab.act('pause', true);
    assert.equal(await call('read'), 'REASON_PAUSED');
    await tab.act('pause', false);
    await tab.act('revoke', '*');
    link.send({ roster: { seats: [{ user, role: DRIVER }] } });
    assert.equal(await call('read'), 'REASON_NOT_ATTACHED');
  });

  it('cannot run a proposal that was not accepted, or not just as it was shown, or twice', async (test) => {
    const { tab, link, call } = await linked(test, 'observer', { proposals: 'members' });
    const shown = { id: 'prop', user, tool: 'write', arguments: '{"id":"shown"}', ttlMs: 600_000 };
    const run = (tool, claims) => call(tool, { proposalId: 'prop', arguments: shown.arguments, ...claims });
    link.send({ proposals: { proposals: [shown] } });
    link.send({ proposals: { proposals: [{ ...shown, arguments: '{"id":"swapped"}' }] } });
    assert.equal(await run('write'), 'REASON_NOT_ACCEPTED');
    assert.equal((await tab.state()).proposals[0].arguments, shown.arguments);

    await tab.act('acceptProposal', 'prop');
    assert.equal(await run('write', { arguments: '{"id":"swapped"}' }), 'REASON_NOT_ACCEPTED');
    assert.equal(await run('wipe'), 'REASON_NOT_ACCEPTED');
    assert.deepEqual([await run('write'), await run('write')], ['ran', 'REASON_NOT_ACCEPTED']);
    assert.deepEqual(await tab.reported('start'), ['shown']);
  });

  it('cannot seat a guest by an invite that the tab never made', async (test) => {
    const { tab, link, call } = await linked(test, undefined, { autoApprove: 'observer' });
    const guest = { id: 'guest', guest: true };
    const request = { id: 'request', user: guest, ttlMs: 60_000, via: 'VIA_INVITE', inviteId: 'forged' };
    link.send({ roster: { requests: [request], inviteIds: ['forged'] } });
    link.send({ roster: { seats: [{ user: guest, role: DRIVER }], inviteIds: ['forged'] } });
    assert.equal(await call('read', { user: guest }), 'REASON_NOT_ATTACHED');
    assert.deepEqual((await tab.state()).invites, []);
  });

  it('cannot seat a member as remembered whom the browser does not remember', async (test) => {
    const { tab, link, call } = await linked(test, undefined, { autoApprove: 'observer' });
    const request = { id: 'request', user, ttlMs: 60_000, via: 'VIA_REMEMBERED' };
    link.send({ roster: { requests: [request], rememberedUserIds: [user.id] } });
    assert.equal((await link.next('deny')).requestId, 'request');
    link.send({ roster: { seats: [{ user, role: DRIVER }], rememberedUserIds: [user.id] } });
    assert.equal(await call('read'), 'REASON_NOT_ATTACHED');
    const { pendingRequests, remembered } = await tab.state();
    assert.deepEqual([pendingRequests, remembered], [[], []]);
  });

  it('cannot run a write, or prompt for one, by asking only for a check', async (test) => {
    const { tab, link } = await linked(test, 'observer');
    const check = { id: 'check', user, role: DRIVER, tool: 'wipe', arguments: '{}', ttlMs: 45_000 };
    link.send({ call: { ...check, write: true, checkOnly: true } });
    assert.deepEqual((await link.next('answer')).output, {});
    assert.deepEqual([await tab.reported('start'), (await tab.state()).activity], [[], []]);
  });

  it('cannot loosen the policy with a ceiling', async (test) => {
    const { tab, link, call } = await linked(test, 'driver', { consequential: 'deny' });
    const { policy } = await tab.state();
    link.send({ ceiling: { maxDrivers: 50, consequential: 'CONSEQUENTIAL_ALLOW' } });
    assert.equal(await call('wipe'), 'REASON_FORBIDDEN_BY_POLICY');
    assert.deepEqual([(await tab.state()).policy, tab.warnings], [policy, []]);
  });

  it("cannot pass someone off as the page's own user when the page gave no token", async (test) => {
    const { tab, link } = await linked(test);
    link.send({ roster: { requests: [{ id: 'request', user, ttlMs: 60_000, via: 'VIA_PAGE_TOKEN' }] } });
    assert.equal((await tab.request()).via, 'code');
  });

  it('cannot offer a pairing link that is not a web address of a size to scan', async (test) => {
    const { tab, link } = await linked(test);
    const good = ['https://relay.example/t/acme/pair#ABCDE-12345', 'http://127.0.0.1:8787/pair#ABCDE-12345'];
    const bad = ['', 'javascript:void 0', ' https://relay.example', '//relay.example', good[0].repeat(100)];
    for (const [index, url] of [...good, ...bad].entries()) {
      const code = `ABCDE-0000${index}`;
      link.send({ pairingCode: { code, ttlMs: 60_000, url } });
      const pairing = await tab.when('the code', (state) => state.pairing?.code === code && state.pairing);
      assert.deepEqual(pairing, { code, expiresAt: pairing.expiresAt, ...(good.includes(url) && { url }) });
    }
  });

  it('does no harm with a frame that cannot be read', async (test) => {
    const { tab, link, call } = await linked(test, 'driver');
    link.socket.send(Buffer.from([0xff, 0xff, 0xff]));
    link.socket.send('text');
    assert.equal(await call('read'), 'ran');
    assert.match(tab.warnings.join(), /cannot be read/);
  });
});
