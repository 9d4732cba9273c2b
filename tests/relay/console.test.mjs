// The console of `tabwire dev`: how its owner gets in, and what its forms do when they come twice or late.

import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { heading, joinByHttp } from '../support/guest.mjs';
import { dial } from '../support/link.mjs';
import { useScene } from '../support/scene.mjs';
import { postForm, sessionCookie, signInWithToken, statusOf } from '../support/sign-in.mjs';
import { until } from '../support/wait.mjs';
import { clickRepeatedly, follow, inspectPage } from '../support/web-page.mjs';

describe('the console in local mode', () => {
  const scene = useScene();
  let page;
  before(async () => void (page = await scene.tabs.browser.newPage()));
  after(() => page.close());

  const url = (route) => new URL(route, scene.relay.mcp).href;
  const visit = (route) => page.goto(url(`/console${route}`));
  const control = (name) => page.getByRole('button', { name }).or(page.getByRole('link', { name }));
  const field = (label) => page.getByLabel(label, { exact: true });
  const choose = (name, option) => page.getByRole('combobox', { name }).selectOption(option);
  const rows = (hasText) => page.getByRole('listitem').filter({ hasText });
  const records = () => page.locator('tbody tr').allInnerTexts();

  async function reports(words) {
    assert.deepEqual(await page.getByRole('alert').allInnerTexts(), []);
    assert.match(await page.getByRole('status').innerText(), words);
  }

  async function search(label, text) {
    await page.getByLabel(label).fill(text);
    await follow(control('Search'));
  }

  async function addMember(name, email = '') {
    await visit('/members');
    await field('Name').fill(name);
    await field('Email').fill(email);
    await clickRepeatedly(control('Add member'));
  }

  it('opens signed in from the printed link, once, and for no other site', async () => {
    const [address, secret] = scene.relay.console.split('#');
    assert.ok(!scene.relay.output.includes(scene.relay.token));
    assert.equal((await postForm(address, { secret }, { Origin: scene.tabs.origin })).status, 403);
    for (const wrong of ['', secret.slice(1), scene.relay.token])
      assert.deepEqual((await postForm(address, { secret: wrong })).headers.getSetCookie(), []);

    for (const time of ['first', 'second']) {
      await page.goto(scene.relay.console);
      await heading(page, 'Overview');
      assert.equal(page.url(), url('/console'), time);
    }
    assert.doesNotMatch(await page.locator('body').innerText(), /default/);
    await inspectPage(page, 'local-overview');

    const other = await scene.tabs.browser.newPage();
    await other.goto(scene.relay.console);
    await heading(other, 'This link is used or expired');
    await inspectPage(other, 'local-link-spent');
    await follow(other.getByRole('link', { name: 'Sign in with a token' }));
    await signInWithToken(other, scene.relay.token);
    await heading(other, 'Overview');
    await other.close();
  });

  it("gives a snippet that works as it is, and shows each page's adapter", async () => {
    await visit('');
    const snippet = await page
      .locator('.copyable', { hasText: 'the page snippet' })
      .locator('code')
      .innerText();
    const { site, context } = scene.tabs;
    await (await context.newPage()).goto(site.page('/from-the-snippet', { head: snippet }));
    const card = (hasText) => page.locator('section', { hasText });
    await until('the page', () => visit('/pages').then(() => card('from-the-snippet').count()));
    assert.deepEqual(
      site.requested.filter((path) => path.startsWith('/adapter/')),
      [],
    );
    assert.match(await card('from-the-snippet').innerText(), /Adapter \d+\.\d+\.\d+/);
    assert.doesNotMatch(await page.getByRole('main').innerText(), /no arguments|0\.1\.0/);

    const old = await dial(scene.relay.page, site.origin);
    old.send({ hello: {} });
    const { pageId } = await old.next('welcome');
    await until('the old page', () => visit('/pages').then(() => card(pageId).count()));
    assert.match(await card(pageId).innerText(), /Adapter 0\.1\.0: checks no arguments/);
    await inspectPage(page, 'local-pages');
    await follow(card(pageId).getByRole('link', { name: 'End page' }));
    await clickRepeatedly(control('End this page'));
    await reports(/The page was ended/);
  });

  it('does once what a form asks several times, and reports no failure', async () => {
    await addMember('script-1');
    await reports(/script-1 is now a member/);
    await addMember('Desk', 'desk@example.net');
    await reports(/Desk is now a member/);
    assert.deepEqual([await rows('script-1').count(), await rows('Desk').count()], [1, 1]);

    await search('Find', 'desk');
    for (const [steps, report] of [
      [['Make administrator Desk'], /now an administrator/],
      [['Make ordinary member Desk'], /no longer an administrator/],
      [['Edit Desk', 'Save'], /was saved/],
      [['Remove Desk', 'Remove this member'], /Desk was removed/],
      [['Removed members', 'Restore Desk'], /a member again/],
    ]) {
      if (steps.length > 1) await follow(control(steps[0]));
      await clickRepeatedly(control(steps.at(-1)));
      await reports(report);
      assert.equal(await page.getByLabel('Find').inputValue(), 'desk', 'the search stays');
    }

    await visit('/members?search=desk');
    // A double click whose first half loaded this page.
    await control('Make administrator Desk').hover();
    await page.evaluate(() => addEventListener('submit', () => (window.isSent = true)));
    for (const half of ['down', 'up']) await page.mouse[half]({ clickCount: 2 });
    assert.equal(await page.evaluate(() => window.isSent), undefined);
    assert.equal(await control('Make administrator Desk').count(), 1);

    await visit('/origins');
    await field('Origin').fill('https://app.example.com');
    await clickRepeatedly(control('Allow origin'));
    await reports(/may now connect/);
    await follow(control('Remove https://app.example.com'));
    await clickRepeatedly(control('Remove this origin'));
    await reports(/was removed/);

    const { tab } = await scene.driven();
    await visit('/pages');
    await follow(control('End attachment driver'));
    await clickRepeatedly(control('End this attachment'));
    await reports(/The attachment was ended/);
    await tab.when('nobody', (state) => state.roster.length === 0);
  });

  it('shows the one token of a double click, once, and in no address', async () => {
    const addresses = [];
    page.on('request', (request) => addresses.push(request.url()));
    await scene.relay.run('member', 'add', 'script-2');
    await visit('/tokens');
    await choose('Member', 'script-2');
    await clickRepeatedly(control('Create token'));
    const secret = await page.getByRole('status').locator('code').innerText();
    assert.equal(await statusOf(scene.relay.mcp, secret), 200);
    assert.equal(await rows('script-2').count(), 1);
    await inspectPage(page, 'local-token');

    await follow(control('Revoke script-2'));
    await page.goBack();
    await heading(page, 'Tokens');
    await until('the secret to be gone', () =>
      page.content().then(
        (html) => !html.includes(secret),
        () => false,
      ),
    );
    assert.ok(!addresses.some((address) => address.includes(secret)));
    await page.goForward();
    await clickRepeatedly(control('Revoke this token'));
    await reports(/revoked/);
    assert.equal(await rows('script-2').count(), 0);
  });

  it('keeps what was typed through a refusal and a new sign-in, and sends nothing by itself', async () => {
    async function pressSignedOut(name) {
      await page.context().clearCookies();
      await follow(control(name));
      await signInWithToken(page, scene.relay.token);
      await reports(/nothing has changed yet/);
    }
    await visit('/members?search=late');
    await field('Name').fill('Late & "quoted"');
    await field('Email').fill('late@example.net');
    await field('Administrator').check();
    await pressSignedOut('Add member');
    assert.equal(await rows('Late').count(), 0);
    await inspectPage(page, 'local-signed-in-again');
    await follow(control('Add member'));
    assert.match(await rows('Late & "quoted"').innerText(), /Administrator.*late@example.net/s);

    await pressSignedOut('Make ordinary member Late');
    await follow(control('Edit Late'));
    await field('Name').fill('Later');
    await pressSignedOut('Save');
    await follow(control('Save'));
    await reports(/Later was saved/);

    await field('Name').fill('Other');
    await field('Email').fill('late@example.net');
    await follow(control('Add member'));
    assert.match(await page.getByRole('alert').innerText(), /already/);
    assert.equal(await field('Name').inputValue(), 'Other');
    assert.equal((await page.reload()).request().method(), 'GET');

    await follow(control('Remove Later'));
    await pressSignedOut('Remove this member');
    await follow(control('Remove this member'));
    await reports(/Later was removed/);

    await visit('/tokens');
    await choose('Member', 'owner');
    await choose('Expires after', '7');
    await pressSignedOut('Create token');
    assert.deepEqual(await page.locator('select').evaluateAll((all) => all.map((it) => it.value)), [
      'owner',
      '7',
    ]);
  });

  it('finds people in the log by name and email, also those who have gone', async () => {
    await addMember('Zoë Auditor', 'zoe@example.net');
    for (const name of [
      'Make administrator Zoë',
      'Make ordinary member Zoë',
      'Remove Zoë',
      'Remove this member',
    ])
      await follow(control(name));
    const { tab } = await scene.driven({ invites: 'all' });
    await joinByHttp((await tab.act('invite')).link, 'Élève 7');

    await visit('/audit');
    for (const text of ['zoë AUD', 'ZOE@example.net']) {
      await until(
        'the records',
        async () => (await search('Name, email', text), (await records()).length === 4),
      );
      const [removed, demoted] = await records();
      assert.match(removed, /member removed\s+Zoë Auditor removed\s+zoe@example.net\s+by Owner/);
      assert.match(demoted, /member demoted/);
    }
    await inspectPage(page, 'local-audit');
    await clickRepeatedly(control('Verify the log'));
    await reports(/intact/);
    assert.equal((await records()).length, 4, 'the search stays');
    const exported = await page.request.get(url(await control('Export').getAttribute('href')));
    assert.equal((await exported.text()).trim().split('\n').length, 4);

    const isSeat = (record) => /attached.*Élève 7 guest/s.test(record);
    await until(
      'the guest',
      async () => (await search('Name, email', 'élè'), (await records()).some(isSeat)),
    );
    await search('Name, email', 'nobody at all');
    await page.getByText('No record matches').waitFor();
  });

  it('puts the newest token first in a long list, and finds any other', async () => {
    const oldest = await scene.relay.createToken('Oldest holder');
    const Cookie = await sessionCookie(url('/').slice(0, -1), scene.relay.token);
    const create = () => postForm(url('/console/tokens'), { member: 'owner' }, { Cookie });
    await Promise.all(Array.from({ length: 205 }, create));
    await scene.relay.run('member', 'add', 'script-3');
    await visit('/tokens');
    await choose('Member', 'script-3');
    await follow(control('Create token'));
    assert.match(await page.getByRole('listitem').first().innerText(), /^script-3/);
    assert.equal(await rows('Oldest holder').count(), 0);
    await follow(page.locator('[rel=next]'));
    assert.equal(await rows('Oldest holder').count(), 1);

    await search('Find', 'oldest');
    assert.equal(await page.getByRole('listitem').count(), 1);
    for (const name of ['Revoke Oldest', 'Revoke this token']) await follow(control(name));
    await page.getByText('No token matches').waitFor();
    await until('the token to fail', async () => (await statusOf(scene.relay.mcp, oldest)) === 401);
  });

  it('answers a bad address with plain words and a way on', async () => {
    const routes = ['/audit?before=-1', '/audit/export?before=1e99', '/audit?since=x', '/tokens?after=abc'];
    routes.push(
      '/members?search=a&search=b',
      '/members/remove?admin=2',
      '/members/role',
      '/none',
      '/audit?before=abc',
    );
    for (const route of routes) {
      const response = await visit(route);
      assert.ok(response.status() >= 400 && response.status() < 500, route);
      assert.doesNotMatch(await page.getByRole('alert').innerText(), /deserialize|digit|field/i, route);
      assert.ok(await page.locator('main a').count(), route);
    }
    await inspectPage(page, 'local-bad-address');
    await follow(control('Go to the console'));
    await heading(page, 'Overview');
    await visit('/members/edit?id=owner&back=//other.example.com');
    assert.equal(await control('Cancel').getAttribute('href'), '/console/members');
  });
});
