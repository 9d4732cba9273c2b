// What /i and /pair tell a person on a phone, as things change around them.

import assert from 'node:assert/strict';
import { afterEach, describe, it } from 'node:test';
import { askInBrowser, heading, joinInBrowser } from '../support/guest.mjs';
import { closePhones, openPhone } from '../support/phone.mjs';
import { useScene } from '../support/scene.mjs';
import { signInWithToken, statusOf } from '../support/sign-in.mjs';
import { until } from '../support/wait.mjs';
import { clickRepeatedly, follow, inspectPage } from '../support/web-page.mjs';

const button = (page, name) => page.getByRole('button', { name, exact: true });
const text = (page) => page.getByRole('main').innerText();

/** As when the person looks at their phone again. Nobody reloads it. */
function untilItSays(page, words) {
  return until(`the page to say ${words}`, async () => {
    const glance = () => (document.dispatchEvent(new Event('visibilitychange')), document.body.innerText);
    // It may be reloading itself.
    return words.test(await page.evaluate(glance).catch(() => ''));
  });
}

async function look(page, name) {
  assert.doesNotMatch(await text(page), /default|[A-Z]+_[A-Z]+/);
  await inspectPage(page, name);
}

function guestsOf(tab, count) {
  const guests = (state) => state.roster.filter((entry) => entry.kind === 'guest');
  return tab.when(`${count} guests`, (state) => guests(state).length === count && guests(state));
}

describe("the guests' pages", () => {
  const scene = useScene();
  const url = (route) => new URL(route, scene.relay.mcp).href;
  afterEach(closePhones);

  async function lesson(options, policy) {
    const { tab } = await scene.driven({ invites: 'all', ...policy });
    return { tab, link: (await tab.act('startSession', options)).link };
  }

  async function joined(link, name) {
    const page = await openPhone(scene.tabs);
    await joinInBrowser(page, link, name);
    return page;
  }

  it('say that the seats are taken, and give out one that was left or signed out of', async () => {
    const { tab, link } = await lesson({ observers: 2 });
    const [first, second] = [await joined(link, 'Guest 1'), await joined(link, 'Guest 2')];
    const third = await openPhone(scene.tabs);
    await third.goto(link);
    await third.getByText('Every watching seat is taken').waitFor();
    await look(third, 'invite-full');
    await third.getByLabel('Your name').fill('Guest 3');
    await follow(button(third, 'Join'));
    assert.match(await third.getByRole('alert').innerText(), /All 2 watching seats are taken/);
    await look(third, 'invite-refused');

    // Or they might notice the earlier copies of a click, and reload before it.
    for (const page of [first, second]) await page.route(/seen=/, (route) => route.abort());
    await clickRepeatedly(button(first, 'Sign out'));
    assert.match(await text(first), /You have signed out/);
    await look(first, 'signed-out');
    await guestsOf(tab, 1);
    await follow(button(third, 'Join'));
    await heading(third, 'You are in');

    await clickRepeatedly(button(second, 'Leave this page'));
    await heading(second, 'You have left');
    await look(second, 'left');
    await guestsOf(tab, 1);
    await follow(second.getByRole('link', { name: 'Open the invite again' }));
    await follow(button(second, 'Join'));
    assert.deepEqual((await guestsOf(tab, 2)).map((it) => it.name).sort(), ['Guest 2', 'Guest 3']);
  });

  it('take back the request of a guest who signs out while they wait', async () => {
    const { tab } = await scene.driven({ invites: 'all', maxDrivers: 2 });
    const page = await openPhone(scene.tabs);
    await askInBrowser(page, (await tab.act('invite', { role: 'driver' })).link, 'Guest 1');
    await tab.request();
    await button(page, 'Sign out').click();
    await tab.when('no request', (state) => state.pendingRequests.length === 0);
  });

  it('make one guest and one token of a double tap, and let Back and a reload do no harm', async () => {
    const { tab, link } = await lesson();
    const page = await openPhone(scene.tabs);
    await page.goto(url('/i'));
    await page.getByLabel('link').fill(link);
    await follow(button(page, 'Show the invite'));
    await page.getByLabel('Your name').fill('Guest 1');
    await clickRepeatedly(button(page, 'Join'));
    await heading(page, 'You are in');
    await clickRepeatedly(button(page, 'Show a token'));
    const token = await page.locator('#token code').innerText();
    assert.equal(await statusOf(scene.relay.mcp, token), 200);
    await look(page, 'token');

    const methods = new Set();
    page.on('request', (request) => methods.add(request.method()));
    await page.reload();
    while (page.url() !== url('/i')) {
      await heading(page, 'You are in');
      assert.ok(!(await text(page)).includes(token));
      await page.goBack();
    }
    assert.deepEqual([...methods], ['GET']);
    const [{ userId }] = await guestsOf(tab, 1);
    const made = (it) => it.user === userId && it.action === 'token_created';
    await until('one token', async () => (await scene.relay.audit()).filter(made).length === 1);
  });

  it('follow a pause, a removal and the end of a session while they are open', async () => {
    const { tab, link } = await lesson({ proposals: 'all' }, { proposals: 'all' });
    const page = await openPhone(scene.tabs);
    await page.goto(link);
    await page.getByText('watch, and propose changes').waitFor();
    await joinInBrowser(page, link, 'Guest 1');
    assert.match(await text(page), /propose changes.*can use this page now/s);
    await tab.act('pause', true);
    await untilItSays(page, /The page is paused/);
    await tab.act('pause', false);
    await untilItSays(page, /can use this page now/);

    const [{ userId }] = await guestsOf(tab, 1);
    const other = await joined(link, 'Guest 2');
    await tab.act('revoke', userId, { closeInvite: false });
    await untilItSays(page, /You were removed/);
    await look(page, 'removed');
    await tab.act('endSession');
    await untilItSays(other, /The session has ended/);
    await look(other, 'session-ended');
    await other.goto(link);
    await heading(other, 'The session has ended');
  });

  it('say that the tab is away or has closed', async () => {
    const [away, closed] = [await lesson(), await lesson()];
    const [page, other] = [await joined(away.link, 'Guest 1'), await joined(closed.link, 'Guest 2')];
    await away.tab.page.close({ runBeforeUnload: true });
    await untilItSays(page, /The tab (has closed|has left this page|is not connected).*cannot use/s);
    assert.doesNotMatch(await text(page), /You are in|can use this page now/);
    await look(page, 'tab-away');
    const late = await openPhone(scene.tabs);
    await late.goto(away.link);
    await late.getByText('You can join only if it comes back').waitFor();

    await closed.tab.act('close');
    await untilItSays(other, /no longer shared.*The tab has closed/s);
    await look(other, 'tab-closed');
  });

  it('keep a typed code through a new sign-in, and make one request of a double tap', async () => {
    const [tab, token] = [await scene.open(), await scene.relay.createToken('member-1')];
    const [page, code] = [await openPhone(scene.tabs), await tab.code()];
    await page.goto(url('/pair'));
    await signInWithToken(page, token);
    await page.getByLabel('code').fill('AAAAA-AAAAA');
    await follow(button(page, 'Ask to join'));
    assert.match(await page.getByRole('alert').innerText(), /wrong, used or expired/);
    await look(page, 'pair-refused');

    await page.getByLabel('code').fill(code);
    await page.context().clearCookies();
    await follow(button(page, 'Ask to join'));
    await signInWithToken(page, token);
    assert.equal(await page.getByLabel('code').inputValue(), code);
    await clickRepeatedly(button(page, 'Ask to join'));
    await heading(page, 'Waiting for the tab');
    const { requestId } = await tab.request();
    assert.equal((await tab.state()).pendingRequests.length, 1);
    await tab.act('approve', requestId, 'driver');
    await heading(page, 'You are in');
    await look(page, 'pair-in');
    await page.goBack();
    await follow(button(page, 'Ask to join'));
    await heading(page, 'You are in');
  });

  it('keep a scanned code good while its person signs in', async () => {
    const [tab, page] = [await scene.open(), await openPhone(scene.tabs)];
    const code = await tab.code();
    await page.goto(url(`/pair?code=${code}`));
    await heading(page, 'Sign in');
    await tab.reload();
    await tab.when('a new code', (state) => state.pairing && state.pairing.code !== code);
    await signInWithToken(page, await scene.relay.createToken('member-2'));
    await button(page, 'Ask to join').click();
    await tab.act('deny', (await tab.request()).requestId);
    await heading(page, 'You were not let in');
    await look(page, 'pair-denied');
    await follow(page.getByRole('link', { name: 'Type a new code' }));
    await heading(page, 'Join a tab');
  });

  it('answer a bad address with plain words and a way on', async () => {
    const page = await openPhone(scene.tabs);
    const routes = [
      '/i?wait=abc',
      '/i?named=1',
      '/i?page=a&page=b',
      '/i?page=%00',
      '/i?page=pg_none',
      '/i?invite=0',
    ];
    for (const route of [...routes, '/pair?code=a&code=b', '/pair?page=%ff', '/pair?wait=']) {
      const response = await page.goto(url(route));
      assert.ok(response.status() >= 400 && response.status() < 500, route);
      assert.doesNotMatch(await text(page), /deserialize|parse|field/i, route);
      assert.ok(await page.locator('main :is(a, button)').count(), route);
    }
    await look(page, 'bad-address');
    await follow(page.getByRole('link', { name: 'Type a code' }));
    await heading(page, 'Sign in');
  });
});
