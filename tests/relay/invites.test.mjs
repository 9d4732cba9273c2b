import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { connect } from '../support/client.mjs';
import { guestClient, joinByHttp } from '../support/guest.mjs';
import { useScene } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';

const CLOSED = /unknown, closed or used up/;

async function invite(tab, options) {
  const made = await tab.act('invite', options);
  assert.equal(made.ok, true, made.reason);
  return made;
}

describe('invites', () => {
  const scene = useScene({ env: { TABWIRE_MAX_OBSERVERS_PER_PAGE: '4', TABWIRE_MAX_USERS_PER_PAGE: '3' } });

  test('a watcher is in at once, reads, cannot write, and is marked as a guest', async () => {
    const { tab } = await scene.driven();
    const { link, inviteId, expiresAt } = await invite(tab, { label: 'Front row', lifetime: '15m' });
    assert.match(link, /\/i#[0-9a-f]{32}$/);
    assert.equal(Math.round((expiresAt - Date.now()) / 60_000), 15);

    const guest = await guestClient(link, 'driver');
    assert.equal((await guest.call(tab.id, 'read')).outcome, 'ok');
    assert.equal((await guest.call(tab.id, 'write')).outcome, 'role_denied');
    const [member, watcher] = (await tab.state()).roster;
    assert.deepEqual([watcher.kind, watcher.role, watcher.inviteId], ['guest', 'observer', inviteId]);
    assert.notEqual(watcher.userId, member.userId);
    assert.equal(await tab.act('setRole', watcher.userId, 'driver'), false);

    assert.equal((await guest.tool('pair_page', { code: await tab.code() })).outcome, 'invite_required');
    await assert.rejects(joinByHttp(link, 'Second'), CLOSED);
    assert.doesNotMatch(
      JSON.stringify(await scene.relay.audit()) + scene.relay.output,
      new RegExp(link.slice(-32)),
    );
  });

  test('a bad invite is refused with its cause', async () => {
    const reason = async (tab, options) => (await tab.act('invite', options)).reason;
    assert.match(await reason(await scene.open()), /must sponsor/);
    assert.match(await reason((await scene.driven({ invites: 'off' })).tab), /'off'/);
    const { tab } = await scene.driven();
    for (const [options, cause] of [
      [{ role: 'driver' }, /'all'/],
      [{ role: 'owner' }, /role/],
      [{ role: 'driver', uses: 2 }, /uses/],
      [{ uses: 5 }, /MAX_OBSERVERS_PER_PAGE/],
      [{ uses: 0 }, /uses/],
      [{ lifetime: '2d' }, /lifetime/],
      [{ label: 'x'.repeat(61) }, /label/],
      [{ lable: 'x' }, /lable/],
      ['1h', /object/],
    ])
      assert.match(await reason(tab, options), cause);
    for (let count = 0; count < 10; count++) await invite(tab);
    assert.match(await reason(tab), /Ten/);
  });

  test('pair_page takes a link of one use, and no other', async () => {
    const { tab } = await scene.driven();
    const member = await scene.client('member');
    const pair = (link) => member.tool('pair_page', { invite: link });
    const [shared, closed] = [await invite(tab, { uses: 2 }), await invite(tab)];
    assert.match((await pair(shared.link)).text, /in a browser/);
    assert.equal(await tab.act('cancelInvite', closed.inviteId), true);
    // By the time that the relay has stored this one, it knows that the other has ended.
    const single = await invite(tab);
    assert.equal((await pair(closed.link)).outcome, 'pairing_expired');
    assert.equal((await pair(single.link.replace(/#.*/, `#${'0'.repeat(32)}`))).outcome, 'pairing_expired');
    assert.equal((await pair(single.link)).json.role, 'observer');

    // A member who came by a link can still pair, and then outlasts a session.
    assert.equal(await tab.admit(member, 'observer'), 'observer');
    await tab.act('startSession');
    await tab.act('endSession');
    assert.equal((await member.call(tab.id, 'read')).outcome, 'ok');
  });

  test('one who has a seat is told when another is denied, and keeps the first', async () => {
    const { tab } = await scene.driven({ invites: 'all', maxDrivers: 2 });
    const member = await scene.client('member of this page alone');
    async function pair(secret, ...answer) {
      const pairing = member.tool('pair_page', secret);
      await tab.act(answer[0], (await tab.request()).requestId, answer[1]);
      return [(await pairing).outcome, (await member.pages())[0].role];
    }
    await member.tool('pair_page', { invite: (await invite(tab)).link });
    const { link } = await invite(tab, { role: 'driver' });
    assert.deepEqual(await pair({ code: await tab.code() }, 'deny'), ['denied_by_operator', 'observer']);
    assert.deepEqual(await pair({ invite: link }, 'deny'), ['denied_by_operator', 'observer']);
    assert.deepEqual(await pair({ invite: link }, 'approve', 'driver'), ['ok', 'driver']);
  });

  test('a denial between two polls is told, also after a restart, and the first seat goes on', async () => {
    const { tab } = await scene.driven({ invites: 'all', maxDrivers: 2 });
    const [watching, driving] = [await invite(tab, { uses: 2 }), await invite(tab, { role: 'driver' })];
    const guest = await joinByHttp(watching.link, 'Guest');
    const headers = { Cookie: guest.cookie, Origin: new URL(guest.base).origin };
    const poll = async () => (await fetch(`${guest.base}/i?page=${tab.id}`, { headers })).text();
    async function askToDrive(answer, role) {
      const body = new URLSearchParams({ link: driving.link, choice: 'join' });
      const asked = await fetch(`${guest.base}/i`, { method: 'POST', headers, body });
      assert.match(await asked.text(), /Waiting for the tab/);
      await tab.act(answer, (await tab.request()).requestId, role);
      // The relay has received the answer once it answers something later.
      await tab.act('cancelInvite', (await invite(tab)).inviteId);
    }

    await askToDrive('deny');
    assert.match(await poll(), /did not let you in/);
    await scene.relay.kill('SIGTERM');
    await tab.when('the link to break', (state) => state.link !== 'linked');
    await scene.relay.resume();
    await tab.when('a link', (state) => state.link === 'linked');
    assert.match(await poll(), /did not let you in/);

    await guest.join(watching.link);
    const client = await connect(guest.mcp, await guest.token());
    assert.equal((await client.pages())[0].role, 'observer');
    await askToDrive('approve', 'driver');
    assert.match(await poll(), /You are in[^]*You can<\/dt><dd>control it/);
  });

  test('one who was denied control still pairs by a code, to their own seat', async () => {
    const [tab, member] = [await scene.open({ invites: 'all' }), await scene.client('observer of one page')];
    await tab.admit(member, 'observer');
    const { link, inviteId } = await invite(tab, { role: 'driver' });
    const asking = member.tool('pair_page', { invite: link });
    await tab.request();
    await tab.act('cancelInvite', inviteId);
    assert.equal((await asking).outcome, 'denied_by_operator');
    // Which of the two depends on whether the invite's end is stored yet.
    const again = await member.tool('pair_page', { invite: link });
    assert.match(again.outcome, /^(denied_by_operator|pairing_expired)$/);
    assert.equal((await member.tool('pair_page', { code: await tab.code() })).json.role, 'observer');
  });

  test('revoking everyone with closeInvite also closes a link that nobody has used', async () => {
    const { tab, client } = await scene.driven();
    const { link } = await invite(tab);
    assert.equal(await tab.act('revoke', '*', { closeInvite: true }), true);
    await until('nobody', async () => (await client.pages()).every(({ page }) => page !== tab.id));
    await assert.rejects(joinByHttp(link, 'Late'), CLOSED);
  });

  test('a guest is told when the tab is away', async () => {
    const { tab, client } = await scene.driven();
    const { link } = await invite(tab);
    await tab.page.goto('about:blank');
    await until('it to sleep', async () => (await client.call(tab.id, 'read')).outcome === 'page_asleep');
    await assert.rejects(joinByHttp(link, 'Guest'), /The tab is not connected/);
  });

  test('watching seats are apart from the people, and two seats stay free for members', async () => {
    const { tab } = await scene.driven({ invites: 'all', maxDrivers: 3 });
    const [first, second] = [await invite(tab, { uses: 4 }), await invite(tab)];
    await Promise.all([1, 2, 3, 4].map((number) => joinByHttp(first.link, `Guest ${number}`)));
    await assert.rejects(joinByHttp(second.link, 'Fifth'), /watching seats/);

    const driving = joinByHttp((await invite(tab, { role: 'driver' })).link, 'Helper');
    await tab.act('approve', (await tab.request()).requestId, 'driver');
    await driving;
    await assert.rejects(joinByHttp((await invite(tab, { role: 'driver' })).link, 'Other'), /limit of 3/);
    assert.equal(await tab.admit(await scene.client('member')), 'driver');
  });

  test("a driver's invite asks the operator, and burns after three refusals", async () => {
    const { tab } = await scene.driven({ invites: 'all' });
    const { link } = await invite(tab, { role: 'driver' });
    for (const number of [1, 2, 3]) {
      const refused = assert.rejects(joinByHttp(link, `Guest ${number}`), /did not let you in/);
      const { requestId, via, user } = await tab.request();
      assert.deepEqual([via, user.kind, user.name], ['invite', 'guest', `Guest ${number}`]);
      await tab.act('deny', requestId);
      await refused;
    }
    await assert.rejects(joinByHttp(link, 'Guest 4'), CLOSED);
  });

  test("a driver's invite stays open while the seat is taken, until that is handed over", async () => {
    const { tab, call } = await scene.driven({ invites: 'all' });
    const joining = joinByHttp((await invite(tab, { role: 'driver' })).link, 'Guest');
    const { requestId, driving, user } = await tab.request();
    await tab.act('approve', requestId, 'driver');
    const { notice, noticeCode, invites } = await tab.state();
    assert.deepEqual([driving, noticeCode, invites.length], ['taken', 'seat_taken', 1]);
    assert.equal(notice, "Every driver's seat is taken, so Guest is an observer.");

    await joining;
    const [member] = (await tab.state()).roster;
    assert.equal(await tab.act('setRole', user.userId, 'driver', { replace: member.userId }), true);
    const after = await tab.state();
    assert.deepEqual([after.notice, after.invites], [null, []]);
    assert.equal((await call('write')).outcome, 'role_denied');
    await tab.when('the refusal', ({ activity }) => activity[0]?.outcome === 'role_denied');
  });

  test('a revoked guest cannot come back by a link that was live, also after a reload and a restart', async () => {
    const { tab } = await scene.driven();
    const [{ link }, other] = [await invite(tab, { uses: 4 }), await invite(tab)];
    const [revoked, stays] = [await joinByHttp(link, 'Revoked'), await guestClient(link, 'Stays')];
    await tab.act('revoke', (await tab.state()).roster[1].userId);
    await tab.reload();
    await scene.relay.kill('SIGKILL');
    await scene.relay.resume();
    await until('the room', async () => (await stays.call(tab.id, 'read')).outcome === 'ok');
    for (const tried of [link, other.link]) await assert.rejects(revoked.join(tried), CLOSED);
    await joinByHttp(link, 'Late');
    await tab.when('three uses', (state) => state.invites[0].used === 3);
  });

  test('guests stay when their sponsor detaches, and go when the sponsor leaves the tenant', async () => {
    const [tab, sponsor] = [await scene.open(), await scene.client('sponsor')];
    await tab.admit(sponsor);
    const { link } = await invite(tab, { uses: 2 });
    const guest = await guestClient(link, 'Guest');
    await sponsor.tool('detach_page', { page: tab.id });
    assert.equal((await guest.call(tab.id, 'read')).outcome, 'ok');

    assert.equal((await scene.relay.run('member', 'remove', 'sponsor')).status, 0);
    await tab.when('an empty room', (state) => state.roster.length + state.invites.length === 0);
    assert.equal((await guest.call(tab.id, 'read')).outcome, 'not_attached');
  });

  test("watchers share a budget, which leaves the driver and the page's state alone", async () => {
    const { tab, call } = await scene.driven();
    const guest = await guestClient((await invite(tab)).link, 'Guest');
    const ids = ['1', '2', '3', '4', '5'];
    const held = ids.map((id) => guest.call(tab.id, 'read', { id, hold: true }));
    await until('four to run', async () => (await tab.reported('start')).length === 4);
    assert.equal((await call('read', { id: 'driver' })).outcome, 'ok');
    assert.deepEqual((await tab.reported('start')).slice(4), ['driver']);
    for (const id of ids) await tab.release(id);
    for (const { outcome } of await Promise.all(held)) assert.equal(outcome, 'ok');

    const refusal = await until('the budget to run out', async () => {
      const replies = await Promise.all(Array.from({ length: 30 }, () => guest.call(tab.id, 'read')));
      return replies.find(({ outcome }) => outcome !== 'ok');
    });
    assert.match(refusal.text, /^rate_limited: .* share 60 calls a minute/);
    assert.equal((await guest.tool('get_page_state', { page: tab.id })).outcome, 'ok');
    assert.equal((await call('read')).outcome, 'ok');
  });
});

describe('agent tokens', () => {
  const scene = useScene();

  async function ask(tab, revision) {
    const made = await tab.act('agentToken', { label: 'Note taker', lifetime: '4h' });
    const agent = await connect(made.url, made.token, revision);
    const listing = agent.tool('list_pages');
    return { ...made, agent, listing, request: await tab.request() };
  }
  const isRefused = (url, token) =>
    until('a 401', async () => {
      const response = await fetch(url, { method: 'POST', headers: { Authorization: `Bearer ${token}` } });
      return response.status === 401;
    });

  test('one watches its page once the operator allows it, and can never write or propose', async () => {
    const { tab } = await scene.driven({ invites: 'all', proposals: 'all', maxDrivers: 2 });
    const { agent, listing, request, agentId, url, token, command } = await ask(tab, '2025-11-25');
    assert.ok(command.includes(url) && command.includes(token));
    assert.deepEqual(
      [request.via, request.user.kind, request.user.name],
      ['agent_token', 'agent', 'Note taker'],
    );
    await tab.act('approve', request.requestId, 'driver');
    assert.deepEqual(
      (await listing).json.pages.map(({ page, role }) => [page, role]),
      [[tab.id, 'observer']],
    );

    await tab.reload();
    assert.equal((await agent.call(tab.id, 'read')).outcome, 'ok');
    assert.equal((await agent.call(tab.id, 'write')).outcome, 'role_denied');
    assert.ok(!JSON.stringify(await tab.state()).includes(token));
    await isRefused(scene.relay.mcp, token);
    await isRefused(url, scene.relay.token);

    assert.equal(await tab.act('cancelAgent', agentId), true);
    await isRefused(url, token);
    assert.equal((await tab.state()).roster.length, 1);
  });

  test('a denial burns it', async () => {
    const { tab } = await scene.driven();
    const { listing, request, url, token } = await ask(tab);
    await tab.act('deny', request.requestId);
    assert.equal((await listing).outcome, 'denied_by_operator');
    await isRefused(url, token);
    assert.deepEqual((await tab.state()).agents, []);
  });
});
