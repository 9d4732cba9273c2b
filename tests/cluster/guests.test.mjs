// Guests, from an invite's link to their own client.

import assert from 'node:assert/strict';
import { after, afterEach, before, describe, it } from 'node:test';
import { connect, connectWithOAuth, REVISIONS } from '../support/client.mjs';
import { Cluster, REPLICAS } from '../support/cluster.mjs';
import { grpc } from '../support/grpc.mjs';
import { askInBrowser, heading, HttpGuest, joinByHttp } from '../support/guest.mjs';
import { dial } from '../support/link.mjs';
import { jwt, SECRET } from '../support/page-token.mjs';
import { closePhones, openPhone } from '../support/phone.mjs';
import {
  memoryProvider,
  OAuthClient,
  postForm,
  sessionCookie,
  signInAtProvider,
  signInWithToken,
  startCallback,
  statusOf,
  untilStatus,
} from '../support/sign-in.mjs';
import { Tabs } from '../support/tabs.mjs';
import { until } from '../support/wait.mjs';
import { inspectPage } from '../support/web-page.mjs';

const MARKUP = `"'></bdi><img src=x onerror=alert(1)>&amp;`;
const INVALID = /unknown, closed or used up/;

const look = (page, name) => inspectPage(page, `guest-${name}`);

async function invite(tab, options) {
  const made = await tab.act('invite', options);
  assert.ok(made.ok, made.reason);
  return made;
}

const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
const alert = (page, hasText) => page.getByRole('alert').filter({ hasText }).waitFor();
const guestsOf = async (tab, count) => {
  const guests = (state) => state.roster.filter((entry) => entry.kind === 'guest');
  return tab.when(`${count} guests`, (state) => guests(state).length === count && guests(state));
};

describe('guests of a fleet', () => {
  let cluster, tabs, callback, named, vouched;

  async function declare(name, lines) {
    const members = 'members = [{ name = "admin", admin = true }]';
    const common = `origins = ["loopback"]\npage_tokens = { keys = ["${SECRET}"] }\n${members}`;
    return cluster.declare(name, `${common}\n${lines}`);
  }

  before(async () => {
    [cluster, tabs, callback] = [await Cluster.start(), await Tabs.start(), await startCallback()];
    named = await declare('named', '');
    const provider = cluster.providerLine('domains = ["members.test"]');
    vouched = await declare('vouched', `guests = "provider"\n${provider}`);
  });
  afterEach(() => tabs.closeAll().then(closePhones));
  after(() => Promise.all([cluster?.stop(), tabs?.stop(), callback?.close()]));

  /** A tab that a member drives, and a link to it. */
  async function share(tenant, options, sponsor = 'member-1') {
    const tab = await tabs.open(tenant.page, { invites: 'all' });
    await tab.admit(await connect(tenant.mcp, await tenant.token(sponsor)));
    return { tab, ...(await invite(tab, options)) };
  }

  /** `consent` takes `page` from the consent page on. */
  function connectThrough(page, tenant, revision, consent) {
    return connectWithOAuth(
      tenant.mcp,
      { authProvider: memoryProvider(callback.url) },
      revision,
      async (url) => {
        await page.goto(url);
        await consent();
        await page.waitForURL(`${callback.url}?*`);
        return page.url();
      },
    );
  }

  it('give a name, and their own client reaches only the page that invited them', async () => {
    const [{ tab, link }, other] = [await share(named, { label: 'Lesson 3' }), await share(named)];
    const page = await openPhone(tabs);
    await page.goto(link);
    await heading(page, 'You are invited');
    assert.deepEqual(await page.locator('dd').allInnerTexts(), [
      tabs.origin,
      'Test page',
      'Lesson 3',
      'watch',
    ]);
    await look(page, 'invited');
    assert.equal((await tab.state()).invites[0].used, 0);
    await page.keyboard.press('Tab');
    await page.keyboard.type('Guest 7\n');
    await heading(page, 'You are in');
    await page.getByText(named.mcp).waitFor();
    await look(page, 'in');
    const [guest] = await guestsOf(tab, 1);
    assert.match(`${guest.userId} ${guest.name} ${guest.role}`, /^guest_\w{20} Guest 7 observer$/);

    // The invite is spent by now.
    for (const again of [() => page.reload(), () => page.goto(link)]) {
      await again();
      await page.waitForURL(`${named.base}/i?page=${tab.id}`);
      await heading(page, 'You are in');
    }
    await assert.rejects(joinByHttp(link, 'Guest 8'), INVALID);

    for (const revision of REVISIONS) {
      const client = await connectThrough(page, named, revision, async () => {
        await page.getByText('You are a guest here').waitFor();
        await look(page, 'consent');
        await press(page, 'Allow as Guest 7');
      });
      assert.deepEqual(
        (await client.pages()).map((it) => it.page),
        [tab.id],
      );
      const outcomes = [
        await client.call(tab.id, 'read'),
        await client.call(tab.id, 'write'),
        await client.call(other.tab.id, 'read'),
        await client.tool('pair_page', { code: await other.tab.code() }),
      ].map((answer) => answer.outcome);
      assert.deepEqual(outcomes, ['ok', 'role_denied', 'not_attached', 'invite_required']);
    }

    await page.goto(link);
    await press(page, 'Show a token');
    const token = await page.locator('#token code').innerText();
    await look(page, 'token');
    assert.equal((await (await connect(named.mcp, token)).call(tab.id, 'read')).outcome, 'ok');
    const longest = `SELECT MAX(GREATEST(expires_at_ms, ends_at_ms) - created_at_ms) / 3600000
      FROM auth_tokens LEFT JOIN auth_grants USING (tenant, token_id) WHERE user_id = '${guest.userId}'`;
    assert.match(await cluster.sql(longest), /^2[34]$/);

    await page.goto(`${named.base}/pair?code=${await other.tab.code()}`);
    await heading(page, 'You need an invite');
    await look(page, 'pair');
    assert.equal((await page.goto(named.console)).status(), 403);
    await page.getByText('You are a guest here').waitFor();

    await page.goto(other.link);
    await heading(page, 'You are invited');
    assert.equal(await page.getByLabel('Your name').count(), 0);
    await press(page, 'Join');
    assert.equal((await guestsOf(other.tab, 1))[0].userId, guest.userId);

    const log = await cluster.audit('--tenant', 'named');
    assert.ok(log.some((it) => it.action === 'signed_in' && it.user === guest.userId));
    const written = JSON.stringify(log) + REPLICAS.map((replica) => cluster.read(`${replica}.log`));
    assert.ok(!written.includes(link.split('#')[1]) && !written.includes(token));
  });

  it('can paste the link without JavaScript, and are told what is wrong with one', async () => {
    const { tab, link } = await share(named);
    const [closed, agent] = [await invite(tab), await tab.act('agentToken')];
    await tab.act('cancelInvite', closed.inviteId);
    await until(
      'the invite to close',
      async () => (await postForm(`${named.base}/i`, closed)).status === 404,
    );
    const page = await openPhone(tabs, { javaScriptEnabled: false });
    await page.goto(link);
    for (const [pasted, advice] of [
      [link.slice(0, -1), 'not a whole invite link'],
      [closed.link, INVALID],
      [agent.token, 'an agent token, not an invite'],
      [agent.token.slice('twa_'.length), INVALID],
    ]) {
      await page.getByLabel('link').fill(pasted);
      await press(page, 'Show the invite');
      await alert(page, advice);
    }
    await page.getByLabel('link').fill(` ${link} `);
    await press(page, 'Show the invite');
    await page.getByLabel('Your name').fill(' ?! ');
    await press(page, 'Join');
    await alert(page, 'with a letter or a digit');

    // Neither a browser that keeps no cookie nor another site's form uses the invite up.
    const form = { link, name: 'Guest 1', choice: 'join' };
    assert.equal((await postForm(`${named.base}/i`, form, { Origin: tabs.origin })).status, 403);
    assert.match(await (await postForm(`${named.base}/i?named=true`, form)).text(), /refuses cookies/);
    await page.getByLabel('Your name').fill('Guest 1');
    await press(page, 'Join');
    await heading(page, 'You are in');

    const late = await openPhone(tabs, { colorScheme: 'dark' });
    await late.goto(link);
    await alert(late, INVALID);
    await look(late, 'spent');
  });

  it('are people of their own, marked as guests and never members, whatever their names', async () => {
    const { tab, link } = await share(named, { uses: 3, label: MARKUP });
    const page = await openPhone(tabs);
    await page.goto(link);
    await page.getByText(MARKUP, { exact: true }).waitFor();
    await page.getByLabel('Your name').fill(MARKUP);
    await press(page, 'Join');
    await heading(page, 'You are in');
    await page.getByText(`Signed in as ${MARKUP}, a guest`).waitFor();
    const twins = [await joinByHttp(link, 'member-1'), await joinByHttp(link, 'member-1')];
    const guests = await guestsOf(tab, 3);
    assert.deepEqual(guests.map((it) => it.name).sort(), [MARKUP, 'member-1', 'member-1']);
    const { userId } = guests.find((it) => it.name === 'member-1');

    const flags = ['--tenant', 'named'];
    assert.doesNotMatch(await cluster.print('member', 'list', ...flags), /guest_/);
    const verify = async (token) =>
      (await grpc(cluster, 'gateway-mcp', 'Auth/VerifyToken', { tenant: 'named', token })).reply.user;
    assert.equal((await verify(await named.token('member-1'))).id, 'member-1');
    assert.equal((await verify(await twins[0].token())).guest, true);
    assert.match((await cluster.run('token', 'create', '--user', userId, ...flags)).stderr, /a guest's id/);

    const socket = await dial(named.page, tabs.origin);
    socket.send({ hello: { pageToken: jwt(named, { sub: userId }) } });
    assert.match(String((await socket.closed).reason), /no guest's id/);

    const admin = await openPhone(tabs);
    await admin.goto(named.console);
    await signInWithToken(admin, await named.token('admin'));
    for (const section of ['pages', 'tokens']) {
      await admin.goto(`${named.console}/${section}`);
      const row = admin.getByRole('listitem').filter({ hasText: MARKUP });
      assert.equal(await row.locator('.tag').first().innerText(), 'guest');
      await look(admin, `console-${section}`);
    }

    await cluster.print('member', 'remove', userId, ...flags);
    await guestsOf(tab, 2);
  });

  it('cannot reuse an invite once they are revoked', async () => {
    const { tab, link } = await share(named, { uses: 5 });
    const guest = await joinByHttp(link, 'Guest 1');
    const client = await connect(named.mcp, await guest.token());
    await tab.act('revoke', (await guestsOf(tab, 1))[0].userId, { closeInvite: false });
    await until('the seat to end', async () => (await client.pages()).length === 0);
    await assert.rejects(guest.join(link), /You were removed from this page/);
    await joinByHttp(link, 'Guest 2');
  });

  it('wait for the tab to let them control it, and three refusals burn the invite', async () => {
    const { tab, link } = await share(named, { role: 'driver' });
    const page = await openPhone(tabs);
    for (const name of ['Guest 1', undefined, undefined]) {
      await askInBrowser(page, link, name);
      await heading(page, 'Waiting for the tab');
      const request = await tab.request();
      assert.deepEqual([request.via, request.user.kind], ['invite', 'guest']);
      await tab.act('deny', request.requestId);
      await alert(page, 'did not let you in');
    }
    await page.goto(link);
    await alert(page, INVALID);

    await tab.act('setRole', 'member-1', 'observer');
    await askInBrowser(page, (await invite(tab, { role: 'driver' })).link);
    await tab.act('approve', (await tab.request()).requestId, 'driver');
    await heading(page, 'You are in');
    assert.equal(await page.locator('dd').last().innerText(), 'control it');
  });

  // lesson.test.mjs gives each of forty guests a client.
  it('join forty at once from one address, and no more than there are seats', async () => {
    const { tab, link } = await share(named, { uses: 40 });
    const guests = await Promise.all(
      Array.from({ length: 40 }, (_, index) => joinByHttp(link, `Guest ${index}`)),
    );
    for (const guest of guests) assert.equal(guest.page, tab.id);

    const second = await invite(tab);
    const late = new HttpGuest(second.link);
    await assert.rejects(late.join(second.link, 'Guest 41'), /All 40 watching seats are taken/);
    const leaver = await guests[0].connectWithOAuth();
    await leaver.tool('detach_page', { page: tab.id });
    await late.join(second.link);
  });

  it('go when their sponsor is removed, and are forgotten once their tokens are', async () => {
    const { tab, link } = await share(named, { uses: 5 }, 'member-2');
    const token = await (await joinByHttp(link, 'Guest 1')).token();
    const [client, [{ userId }]] = [await connect(named.mcp, token), await guestsOf(tab, 1)];
    await cluster.print('member', 'remove', 'member-2', '--tenant', 'named');
    await guestsOf(tab, 0);
    assert.equal((await client.call(tab.id, 'read')).outcome, 'not_attached');
    await assert.rejects(joinByHttp(link, 'Guest 2'), INVALID);

    const count = () => cluster.sql("SELECT COUNT(*) FROM auth_people WHERE source = 'guest'").then(Number);
    const before = await count();
    await cluster.print('token', 'revoke', '--user', userId, '--tenant', 'named');
    await untilStatus(named.mcp, token, 401);
    await cluster.restart('auth-service-1', 'SIGTERM');
    await until('the sweep', async () => (await count()) === before - 1);
  });

  it('are not made of members, who keep the invite while they sign in', async () => {
    const { tab, link } = await share(named);
    const [page, token] = [await openPhone(tabs), await named.token('member-3')];
    await page.goto(link);
    await press(page, 'Sign in as a member instead');
    await signInWithToken(page, token);
    await press(page, 'Join');
    await heading(page, 'You are in');
    const entry = await tab.when('the member', (state) =>
      state.roster.find((it) => it.userId === 'member-3'),
    );
    assert.equal(entry.kind, 'member');
    const Cookie = await sessionCookie(named.base, token);
    assert.equal(
      (await postForm(`${named.base}/i`, { choice: 'token', page: tab.id }, { Cookie })).status,
      403,
    );
  });

  it('sign in at the provider where the tenant says so, and are the same guest in any browser', async () => {
    const { tab, link } = await share(vouched, { uses: 5 });
    await assert.rejects(joinByHttp(link, 'Guest 1'), /sign in with the identity provider/);
    const forged = { choice: 'provider', ticket: link.split('#')[1] };
    assert.equal((await postForm(`${vouched.base}/oauth/sign-in`, forged)).status, 400);
    const signIn = async (url, email) => {
      const page = await openPhone(tabs);
      await page.goto(url);
      await page.locator('button[value=provider]').waitFor();
      await look(page, 'provider');
      await signInAtProvider(page, email);
      return page;
    };
    const consent = (await OAuthClient.register(vouched.base)).authorizeUrl();
    await alert(await signIn(consent, 'guest-1@outside.test'), 'If you have an invite, open its link first');

    const page = await signIn(link, 'guest-1@outside.test');
    await press(page, 'Join');
    await heading(page, 'You are in');
    const laptop = await openPhone(tabs);
    const client = await connectThrough(laptop, vouched, REVISIONS[1], () =>
      signInAtProvider(laptop, 'guest-1@outside.test'),
    );
    assert.equal((await client.call(tab.id, 'read')).outcome, 'ok');
    await heading(await signIn(link, 'guest-1@outside.test'), 'You are in');
    const [guest] = await guestsOf(tab, 1);
    assert.equal(guest.name, 'guest-1');

    await (await signIn(link, 'insider@members.test')).getByText(/^Signed in as insider$/).waitFor();
    for (const [id, email] of [
      ['insider.members.test', 'insider@members.test'],
      [guest.userId, 'guest-1@outside.test'],
    ]) {
      await cluster.print('member', 'remove', id, '--tenant', 'vouched');
      await alert(await signIn(link, email), 'is not a member');
    }
  });

  it('are signed out when the tenant changes how they sign in, which needs a provider', async () => {
    const tenant = await declare('changing', '');
    const token = await (await joinByHttp((await share(tenant)).link, 'Guest 1')).token();
    await assert.rejects(declare('changing', 'guests = "provider"'), /needs a `provider`/);
    await assert.rejects(declare('changing', 'guests = "anyone"'), /`guests` is one of name, provider/);
    assert.equal(await statusOf(tenant.mcp, token), 200);
    await declare('changing', `guests = "provider"\n${cluster.providerLine()}`);
    await untilStatus(tenant.mcp, token, 401);
  });
});
