// A member who is always allowed on a site reaches each of its tabs, and nobody else does.

import assert from 'node:assert/strict';
import { afterEach, beforeEach, describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { useSite } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';

const DAY_MS = 86_400_000;
const PUBLIC_HOST = 'app.test';

/** A cookie says who is signed in. `values.names` says how the page tells the adapter. */
async function inbox() {
  const user = () => /user=([^;]*)/.exec(document.cookie)?.[1] || null;
  await window.tool('inbox', () => `Mail of ${user()}`, { annotations: { readOnlyHint: true } });
  await window.tool('send', () => 'Sent');
  await window.tool('wipe', () => 'Wiped', { annotations: { consequentialHint: true } });
  const { names, ...options } = window.values;
  const stalled = () => new Promise((resolve) => (window.answer = () => resolve(user())));
  const slow = () => (sessionStorage.stalls ? stalled() : user());
  window.handle = window.attach({
    ...options,
    account: { string: user(), function: user, slow, none: false }[names],
  });
}

describe('a remembered member', () => {
  const publicOrigin = ({ port }) => `http://${PUBLIC_HOST}:${port}`;
  const scene = useSite({
    env: (site) => ({ TABWIRE_ALLOWED_ORIGINS: publicOrigin(site) }),
    browser: (site) => ({
      flags: [
        `--host-resolver-rules=MAP ${PUBLIC_HOST} 127.0.0.1`,
        `--unsafely-treat-insecure-origin-as-secure=${publicOrigin(site)}`,
      ],
    }),
  });
  let members = 0;
  let client, member;
  beforeEach(async () => {
    member = `member-${++members}`;
    client = await connect(scene.relay.mcp, await scene.relay.createToken(member));
    scene.context = await scene.browser.newContext();
    await signIn('first-user');
  });
  afterEach(() => scene.context.close());

  const signIn = (value) => scene.context.addCookies([{ name: 'user', value, url: scene.site.origin }]);
  const page = (names, more) =>
    scene.site.page('/', { values: { relay: scene.relay.page, ui: false, names, ...more }, script: inbox });

  async function open(url) {
    const tab = await scene.visit(url);
    tab.id = await tab.when('a room', (state) => state.link === 'linked' && state.pairing && state.pageId);
    return Object.assign(tab, { call: (tool) => client.call(tab.id, tool) });
  }

  /** Returns the request as the tab saw it. */
  async function remember(tab, role = 'driver') {
    const pairing = client.tool('pair_page', { code: await tab.code() });
    const request = await tab.request();
    await tab.act('approve', request.requestId, role, { remember: true });
    await pairing;
    const isShared = () => tab.page.evaluate(() => !Object.values(localStorage).join().includes('madeIn'));
    await until('the relay to store it', isShared);
    return request;
  }

  const seated = (tab) => tab.when('their seat', (state) => state.roster[0]);
  const unseated = (tab) => tab.when('an empty room', (it) => it.roster.length + it.remembered.length === 0);

  async function assertIsOut(url) {
    const tab = await open(url);
    assert.deepEqual((await tab.state()).remembered, []);
    assert.equal((await tab.call('inbox')).outcome, 'not_attached');
    return tab;
  }

  it('gets the open tabs and each new one with their role, and consequential tools still prompt', async () => {
    const [first, earlier] = [await open(page('string')), await open(page('function'))];
    await remember(first);
    const later = await open(page('string'));
    for (const tab of [earlier, later]) {
      assert.equal((await seated(tab)).role, 'driver');
      assert.equal((await tab.call('send')).body, 'Sent');
    }
    const [{ userId, name, role, lastUsedAt }] = (await later.state()).remembered;
    assert.deepEqual([userId, name, role, typeof lastUsedAt], [member, member, 'driver', 'number']);
    const wiping = later.call('wipe');
    await later.act('confirm', (await later.prompt()).callId, false);
    assert.equal((await wiping).outcome, 'denied_by_operator');

    await first.act('setRole', member, 'observer');
    await later.when('the lower role', (state) => state.roster[0].role === 'observer');
    assert.equal((await seated(await open(page('string')))).role, 'observer');
  });

  it('cannot run a write twice by repeating its key in the tab that has replaced a closed one', async () => {
    const first = await open(page('string'));
    await remember(first);
    const send = () => client.tool('call_page_tool', { tool: 'send', idempotencyKey: 'once' });
    assert.equal((await send()).body, 'Sent');
    await first.page.close();
    await seated(await open(page('string')));
    await until('one listed tab', async () => (await client.pages()).length === 1);
    assert.match((await send()).text, /^invalid_arguments: `page` is needed/);
    assert.equal((await client.tool('call_page_tool', { tool: 'send' })).body, 'Sent');
  });

  it('is not told of a closed tab once they are revoked in another', async () => {
    const first = await open(page('string'));
    await remember(first);
    const second = await open(page('string'));
    await seated(second);
    await first.page.close();
    await second.act('revoke', member);
    await until('no page', async () => (await client.pages()).length === 0);
    assert.equal((await client.tool('read_page_tool', { tool: 'inbox' })).outcome, 'not_attached');
  });

  it('needs nothing after the browser and the relay have restarted', async () => {
    await remember(await open(page('string')));
    const storageState = await scene.context.storageState();
    await scene.context.close();
    await scene.relay.kill('SIGKILL');
    await scene.relay.resume();
    scene.context = await scene.browser.newContext({ storageState });
    await seated(await open(page('string', { ui: { start: 'hidden' } })));
    assert.equal((await client.tool('read_page_tool', { tool: 'inbox' })).body, 'Mail of first-user');
  });

  it("gets nothing of another account's, and is there again for their own", async () => {
    const first = await open(page('function'));
    await remember(first);
    await signIn('second-user');
    assert.doesNotMatch((await first.call('inbox')).text, /second-user/);
    await unseated(first);
    await (await assertIsOut(page('string'))).act('signOut');
    await signIn('first-user');
    await seated(await open(page('string')));
  });

  it('gets no page whose account another tab has contradicted, and is not remembered there', async () => {
    const outdated = await open(page('string'));
    await signIn('second-user');
    await open(page('string'));
    assert.equal((await remember(outdated)).canRemember, false);
    await signIn('first-user');
    await assertIsOut(page('string'));
  });

  it('is offered only where the page names its user, has no sign-in, or is on loopback', async () => {
    const inPublic = (names) => page(names).replace(scene.site.origin, publicOrigin(scene.site));
    const offers = [];
    for (const url of [() => inPublic(), () => inPublic('function'), () => inPublic('none'), () => page()]) {
      const tab = await open(url());
      offers.push([(await remember(tab)).canRemember, (await tab.state()).remembered.length]);
    }
    assert.deepEqual(offers, [
      [false, 0],
      [false, 0],
      [true, 1],
      [true, 1],
    ]);
  });

  const ENDINGS = {
    revoke: (tab) => tab.act('revoke', member),
    'revoke of everyone': (tab) => tab.act('revoke', '*'),
    forget: (tab) => tab.act('forget', member),
    'signOut()': (tab) => tab.act('signOut'),
    detach_page: (tab) => client.tool('detach_page', { page: tab.id }),
  };
  for (const [how, end] of Object.entries(ENDINGS)) {
    it(`is forgotten in every tab by ${how}, also in one that was frozen`, async () => {
      const [first, other, frozen] = [
        await open(page('function')),
        await open(page('function')),
        await open(page('function')),
      ];
      await remember(first);
      await Promise.all([seated(other), seated(frozen)]);
      await frozen.setLifecycle('frozen');
      await end(first);
      await unseated(other);
      await frozen.setLifecycle('active');
      await unseated(frozen);
      for (const tab of [first, other, frozen]) assert.notEqual((await tab.call('inbox')).outcome, 'ok');
      await assertIsOut(page('function'));
    });
  }

  it('is forgotten when they are removed, even if they are restored before the next visit', async () => {
    const first = await open(page('string'));
    await remember(first);
    await first.page.close();
    for (const action of ['remove', 'restore'])
      assert.equal((await scene.relay.run('member', action, member)).status, 0);
    await unseated(await open(page('string')));
  });

  it('lapses after 30 days without use, and each call starts those again', async () => {
    const start = Date.now();
    const onDay = async (day) => {
      await Promise.all(scene.context.pages().map((it) => it.close()));
      await scene.context.clock.setSystemTime(start + day * DAY_MS);
    };
    await remember(await open(page('string')));
    await onDay(29);
    const used = await open(page('string'));
    await seated(used);
    assert.equal((await used.call('inbox')).outcome, 'ok');
    await onDay(58);
    await seated(await open(page('string')));
    await onDay(60);
    const { page: late } = await assertIsOut(page('string'));
    assert.doesNotMatch(await late.evaluate(() => Object.keys(localStorage).join()), /remembered/);
  });

  it('is listed and revoked after a reload with the relay down', async () => {
    const tab = await open(page('string'));
    await remember(tab);
    await seated(tab);
    await scene.relay.kill('SIGKILL');
    await tab.page.reload();
    assert.equal((await seated(tab)).userId, member);
    assert.equal(await tab.act('revoke', member), true);
    await scene.relay.resume();
    await tab.act('reconnect');
    await tab.when('a link', (state) => state.link === 'linked');
    assert.equal((await tab.call('inbox')).outcome, 'not_attached');
    await assertIsOut(page('string'));
  });

  it('stays revoked if that was done before the page had named its account', async () => {
    const tab = await open(page('slow'));
    await remember(tab);
    await tab.page.evaluate(() => (sessionStorage.stalls = 'yes'));
    await tab.page.reload();
    await seated(tab);
    assert.equal(await tab.act('revoke', member), true);
    await assertIsOut(page('string'));
  });

  /** Back then shows the browser's copy of the page, which names whoever was signed in when it was made. */
  async function openCached() {
    const script = `<script type="module">
      import { attach } from '/adapter/index.js';
      const execute = () => document.cookie;
      document.modelContext.registerTool({ name: 'inbox', description: 'Inbox', execute });
      window.handle = attach({ relay: '${scene.relay.page}', ui: false, account: 'first-user' });
      addEventListener('unload', () => undefined);
    </script>`;
    const serve = (path, body) =>
      scene.site.files.set(path, (response) =>
        response.writeHead(200, { 'content-type': 'text/html', 'cache-control': 'max-age=600' }).end(body),
      );
    serve('/cached', script);
    serve('/plain', 'No adapter');
    return open(`${scene.site.origin}/cached`);
  }

  async function leaveAndGoBack(tab) {
    await tab.page.goto(`${scene.site.origin}/plain`);
    await tab.page.goBack();
    return tab.when('a link', (state) => state.link === 'linked' && state);
  }

  it('is held in an old copy of a page, and keeps the grant', async () => {
    const tab = await openCached();
    await remember(tab);
    const { held, remembered } = await leaveAndGoBack(tab);
    assert.deepEqual([held, remembered.length], ['away', 1]);
    await tab.act('goOn');
    await until('a call', async () => (await tab.call('inbox')).outcome === 'ok');
    await seated(await open(page('string')));
  });

  it('gets no new room in an old copy of a page', async () => {
    const tab = await openCached();
    await remember(tab);
    await tab.act('close');
    await signIn('second-user');
    const { pageId, remembered } = await leaveAndGoBack(tab);
    assert.deepEqual(remembered, []);
    assert.equal((await client.call(pageId, 'inbox')).outcome, 'not_attached');
  });

  it('survives damaged storage, and close()', async () => {
    const first = await open(page('string'));
    await remember(first);
    await first.act('close');
    await first.page.evaluate(() => {
      for (const text of ['{', 'null', '{"userId":7}'])
        localStorage.setItem(`tabwire:v1:remembered:${text}`, text);
    });
    const next = await open(page('string'));
    await seated(next);
    assert.deepEqual(next.errors, []);
  });
});
