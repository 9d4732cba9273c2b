import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { describe, test } from 'node:test';
import { guestClient, joinByHttp } from '../support/guest.mjs';
import { dial, listen } from '../support/link.mjs';
import { useScene } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';

const CLOSED = /unknown, closed or used up/;
const minutesTo = (time) => Math.round((time - Date.now()) / 60_000);

describe('sessions', () => {
  const scene = useScene();

  test('one narrows the policy, and its end puts every guest out and restores it', async () => {
    const { tab, call } = await scene.driven({ maxDrivers: 2, proposals: 'all' });
    const second = await scene.client('second');
    await tab.admit(second);
    const [earlier, unused] = [await tab.act('invite'), await tab.act('invite')];
    const guests = [await guestClient(earlier.link, 'Early')];
    await tab.act('agentToken');
    const { policy } = await tab.state();

    const session = await tab.act('startSession', {
      label: 'Coasts',
      lengthMinutes: 45,
      drivers: 1,
      observers: 2,
      proposals: 'off',
    });
    assert.deepEqual([session.ok, minutesTo(session.endsAt)], [true, 45]);
    assert.deepEqual((await tab.state()).policy, { ...policy, maxDrivers: 1, proposals: 'off' });
    assert.equal((await call('write')).outcome, 'ok');
    assert.equal((await second.call(tab.id, 'write')).outcome, 'role_denied');
    guests.push(await guestClient(session.link, 'Guest'));
    await assert.rejects(joinByHttp(session.link, 'Third'), /All 2 watching seats/);

    assert.equal(await tab.act('endSession'), true);
    const ended = await tab.state();
    assert.deepEqual([ended.session, ended.invites, ended.agents, ended.policy], [null, [], [], policy]);
    assert.deepEqual(
      ended.roster.map(({ userId }) => userId),
      ['driver', 'second'],
    );
    for (const guest of guests) assert.equal((await guest.call(tab.id, 'read')).outcome, 'not_attached');
    for (const { link } of [session, unused]) await assert.rejects(joinByHttp(link, 'Late'), CLOSED);
    assert.equal(await tab.act('endSession'), false);
  });

  test('its link fills a watching seat that has come free', async () => {
    const { tab } = await scene.driven();
    const { link } = await tab.act('startSession', { observers: 2 });
    const [leaves] = [await guestClient(link, 'First'), await joinByHttp(link, 'Second')];
    await assert.rejects(joinByHttp(link, 'Third'), /All 2 watching seats/);
    await leaves.tool('detach_page', { page: tab.id });
    await tab.when('a free seat', ({ invites }) => invites[0].used === 1);
    await joinByHttp(link, 'Third');
    await tab.when('the third', ({ roster }) => roster.at(-1).name === 'Third');
    assert.equal((await tab.state()).session.link, link);
  });

  test('one keeps its link and its end across a reload and a restart, and can be extended and renewed', async () => {
    const { tab, client } = await scene.driven();
    const { link, sessionId } = await tab.act('startSession', { lengthMinutes: 200 });
    const guest = await guestClient(link, 'Guest');
    assert.deepEqual([await tab.act('extendSession', 41), await tab.act('extendSession', 40)], [false, true]);
    await tab.reload();
    await scene.relay.kill('SIGKILL');
    await scene.relay.resume();
    await until('the room', async () => (await guest.call(tab.id, 'read')).outcome === 'ok');
    const { session } = await tab.state();
    assert.deepEqual([session.sessionId, session.link, minutesTo(session.endsAt)], [sessionId, link, 240]);

    const renewed = await tab.act('renewSessionLink');
    await assert.rejects(joinByHttp(link, 'By the old link'), CLOSED);
    await client.tool('detach_page', { page: tab.id });
    await tab.when('no member', (state) => state.roster.length === 1);
    assert.match((await tab.act('renewSessionLink')).reason, /must sponsor/);
    await joinByHttp(renewed.link, 'By the new link');
    assert.equal((await guest.call(tab.id, 'read')).outcome, 'ok');
  });

  test('a bad one is refused with its cause', async () => {
    const { tab } = await scene.driven();
    const reason = async (options) => (await tab.act('startSession', options)).reason;
    assert.match((await tab.act('renewSessionLink')).reason, /No session/);
    for (const [options, cause] of [
      [{ lengthMinutes: 29 }, /lengthMinutes.*30/],
      [{ lengthMinutes: 241 }, /lengthMinutes.*240/],
      [{ drivers: 2 }, /only narrow/],
      [{ proposals: 'all' }, /only narrow/],
      [{ observers: 41 }, /MAX_OBSERVERS_PER_PAGE/],
    ])
      assert.match(await reason(options), cause);
    assert.equal(await reason(), undefined);
    assert.match(await reason(), /is running/);
  });

  test('one is refused before the page is linked', async (t) => {
    const silent = await listen();
    t.after(silent.close);
    const tab = await scene.tabs.attach(silent.url);
    await (await silent.link).next('hello');
    assert.match((await tab.act('startSession')).reason, /not linked/);
  });

  test('one that ends before the relay has stored it leaves the next alone', async () => {
    const { tab } = await scene.driven();
    void scene.relay.kill('SIGSTOP');
    const first = tab.act('startSession');
    await until('the first', () => tab.act('endSession')).finally(() => void scene.relay.kill('SIGCONT'));
    const { sessionId } = await tab.act('startSession');
    assert.equal((await first).ok, false);
    assert.equal((await tab.state()).session.sessionId, sessionId);
  });

  test('the record of one whose room ends is archived', async () => {
    const { tab, call } = await scene.driven();
    const { sessionId } = await tab.act('startSession');
    await call('write');
    await tab.act('close');
    const { session, calls, endedAt } = await tab.act('sessionRecord', 'ended');
    assert.deepEqual([session.sessionId, calls.length, typeof endedAt], [sessionId, 1, 'string']);
  });

  test("the relay's clock ends one, even for a page that says it goes on", async () => {
    const [page, member] = [await dial(scene.relay.page), await scene.client('member')];
    const nextRequest = (isIt) =>
      until('a request', async () => (await page.next('roster')).requests?.find(isIt));
    const grantFor = ({ id, user, inviteId }) => ({
      userId: user.id,
      role: 'ROLE_OBSERVER',
      requestId: id,
      inviteId,
    });
    page.send({ hello: {} });
    const { baseUrl } = await page.next('welcome');
    const pairing = member.tool('pair_page', { code: (await page.next('pairingCode')).code });
    const grants = [grantFor(await nextRequest(Boolean))];

    const secret = randomBytes(16).toString('hex');
    const digest = createHash('sha256').update(secret).digest('hex');
    const invites = [{ id: 'invite', digest, role: 'ROLE_OBSERVER', uses: 2, expiresAtMs: 3_600_000 }];
    page.send({ consent: { grants, invites } });
    await pairing;
    await until('the invite', async () => (await page.next('roster')).inviteIds);
    const joining = guestClient(`${baseUrl}/i#${secret}`, 'Guest');
    grants.push(grantFor(await nextRequest(({ inviteId }) => inviteId)));
    page.send({ consent: { grants, invites } });
    const guest = await joining;
    assert.equal((await guest.pages()).length, 1);

    // Only the adapter holds a session to 30 minutes or more.
    const timeBox = { id: 'session', lengthMs: 300, watchers: 2 };
    page.send({ consent: { grants, invites, timeBox } });
    await until('the guest to be out', async () => (await guest.pages()).length === 0);
    page.send({ consent: { grants, invites, timeBox: { ...timeBox, acknowledged: true } } });
    await assert.rejects(joinByHttp(`${baseUrl}/i#${secret}`, 'Late'), CLOSED);
    assert.deepEqual([(await guest.pages()).length, (await member.pages()).length], [0, 1]);
    page.socket.close();
  });
});

describe('a relay without watching seats', () => {
  const scene = useScene({ env: { TABWIRE_MAX_OBSERVERS_PER_PAGE: '0' } });

  test('refuses a session, and names the setting', async () => {
    const { tab } = await scene.driven();
    assert.match((await tab.act('startSession')).reason, /MAX_OBSERVERS_PER_PAGE/);
  });
});
