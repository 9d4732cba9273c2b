// A tenant's administrator at work in Chromium. SCREENSHOTS names a folder for a picture of each page.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, afterEach, before, describe, it } from 'node:test';
import axe from 'axe-core';
import { connect } from '../support/client.mjs';
import { Cluster, replicasOf } from '../support/cluster.mjs';
import { jsonLines } from '../support/command.mjs';
import { dial } from '../support/link.mjs';
import { Relay } from '../support/relay.mjs';
import {
  OAuthClient,
  postForm,
  sessionCookie,
  signInAtProvider,
  signInWithToken,
  statusOf,
} from '../support/sign-in.mjs';
import { Tabs } from '../support/tabs.mjs';
import { until } from '../support/wait.mjs';

const MARKUP = `"'></bdi><img src=x onerror=alert(1)>&amp;`;
const SECTIONS = ['', '/pages', '/origins', '/members', '/tokens', '/audit'];
const [DESKTOP, PHONE] = [1100, 360].map((width) => ({ width, height: 760 }));

describe('the console', () => {
  let cluster, tabs, page, base, school;
  const problems = [];

  before(async () => {
    [cluster, tabs] = [await Cluster.start(), await Tabs.start()];
    base = new URL(cluster.console).origin;
    school = cluster.announced.tenants[1];
    page = await openBrowser();
    await page.goto(cluster.console);
    await signInAtProvider(page, cluster.admin);
  });
  afterEach(async () => {
    for (const tab of tabs.context.pages()) await tab.evaluate(() => window.handle?.close());
    await tabs.closeAll();
    assert.deepEqual(problems.splice(0), []);
  });
  after(() => Promise.all([cluster?.stop(), tabs?.stop()]));

  /** With cookies of its own. A script's error or a breach of the CSP fails the test. */
  async function openBrowser(options) {
    const permissions = ['clipboard-read', 'clipboard-write'];
    const page = await tabs.browser.newPage({ viewport: DESKTOP, permissions, ...options });
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && problems.push(line.text()));
    return page;
  }

  const visit = (route) => page.goto(cluster.console + route);
  const control = (name, within = page) =>
    within.getByRole('button', { name }).or(within.getByRole('link', { name }));
  const row = (hasText) => page.getByRole('listitem').filter({ hasText });
  const card = (tab) => page.locator('section').filter({ hasText: tab.id });
  const says = async (role, words) => assert.match(await page.getByRole(role).innerText(), words);
  const loading = (action) => Promise.all([page.waitForEvent('load'), action()]);
  const press = (name, within) => loading(() => control(name, within).click());
  const records = () => page.locator('tbody tr').allInnerTexts();
  const token = (user) => cluster.print('token', 'create', '--user', user);

  async function submit(button, fields) {
    for (const [label, value] of Object.entries(fields)) await page.getByLabel(label).fill(value);
    await press(button);
  }

  async function copy(what) {
    await control(`Copy ${what}`).click();
    await control(`Copied ${what}`).waitFor();
    return page.evaluate(() => navigator.clipboard.readText());
  }

  async function download(name) {
    const [file] = await Promise.all([page.waitForEvent('download'), control(name).click()]);
    return { path: await file.path(), text: await readFile(await file.path(), 'utf8') };
  }

  async function driven(secret = cluster.tokens[0], role = 'driver') {
    const [tab, client] = [await tabs.open(cluster.page), await connect(cluster.mcp, secret)];
    await tab.admit(client, role);
    return { tab, client };
  }

  /** What holds for every page: in the dark at a phone's width, and in the light at a desktop's. */
  async function inspect(name, shown = page) {
    assert.equal(await shown.locator('img').count(), 0, `${name} shows markup as text`);
    await shown.evaluate(axe.source);
    for (const [colorScheme, viewport] of Object.entries({ dark: PHONE, light: DESKTOP })) {
      await shown.setViewportSize(viewport);
      await shown.emulateMedia({ colorScheme });
      if (process.env.SCREENSHOTS) {
        const path = join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`);
        await shown.screenshot({ path, fullPage: true, caret: 'initial' });
      }
      const { violations } = await shown.evaluate(() => window.axe.run());
      const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
      assert.deepEqual(found, [], `${name}, ${colorScheme}`);
      assert.equal(await shown.evaluate(() => document.documentElement.scrollWidth), viewport.width, name);
    }
  }

  it('signs an administrator in through the provider, to the page they asked for, and out', async () => {
    const visitor = await openBrowser();
    await visitor.goto(`${school.console}/audit?tool=read`);
    await inspect('sign-in', visitor);
    await signInAtProvider(visitor, school.admin);
    await visitor.waitForURL(`${school.console}/audit?tool=read`);
    assert.equal(await visitor.title(), 'Audit log · Trial school tenant · Tabwire');

    await visitor.goto(cluster.console);
    assert.equal(new URL(visitor.url()).pathname, '/oauth/sign-in', 'another tenant does not know them');
    await visitor.goto(school.console);
    await control('Sign out', visitor).click();
    await visitor.waitForURL(/\/t\/school\/oauth\/sign-in/);
    await visitor.close();
  });

  it('refuses a member who is not an administrator', async () => {
    const visitor = await openBrowser();
    await visitor.goto(cluster.console);
    await signInAtProvider(visitor, 'member-3@example.com');
    await visitor.getByRole('heading', { name: 'The console is for administrators' }).waitFor();
    await inspect('refused', visitor);
    for (const route of [...SECTIONS, '/audit/export']) {
      assert.equal((await visitor.request.get(cluster.console + route)).status(), 403, route);
    }
    await visitor.close();

    const Cookie = await sessionCookie(base, cluster.tokens[0]);
    const fields = { id: 'member-1', admin: true };
    assert.equal((await postForm(`${cluster.console}/members/role`, fields, { Cookie })).status, 403);
  });

  it('says what to do in a new tenant, and works with a token and no script', async () => {
    const tenant = await cluster.declare('new', 'members = [{ name = "admin-1", admin = true }]');
    const visitor = await openBrowser({ javaScriptEnabled: false });
    await visitor.goto(tenant.console);
    await signInWithToken(visitor, await tenant.token('admin-1'));
    await visitor.getByText('No calls in this time').waitFor();
    assert.equal(await control('Copy', visitor).count(), 0);
    await control('allow its origin', visitor).click();
    await visitor.getByLabel('Origin').fill('loopback');
    await control('Allow origin', visitor).click();
    await visitor.getByText('Pages from loopback may now connect.').waitFor();
    await control('Live pages', visitor).click();
    await visitor.getByText('No page is connected').waitFor();
    await visitor.close();
  });

  it('is part of the relay in one process too', async (test) => {
    const [relay, visitor] = [await Relay.start(), await openBrowser()];
    test.after(() => Promise.all([visitor.close(), relay.stop()]));
    await relay.run('member', 'add', 'admin-1', '--admin');
    await tabs.open(relay.page);
    await visitor.goto(new URL('/console/pages', relay.mcp).href);
    await signInWithToken(visitor, await relay.createToken('admin-1'));
    for (const name of ['End page', 'End this page']) await control(name, visitor).click();
    await visitor.getByText('No page is connected').waitFor();
  });

  it('gives a URL and a snippet that work', async () => {
    await visit('');
    const [url, snippet] = [await copy('the MCP URL'), await copy('the page snippet')];
    assert.equal(await statusOf(url, cluster.tokens[0]), 200);
    const { page: tab } = await tabs.openBare();
    await tab.evaluate((html) => {
      document.title = 'From the snippet';
      document.body.append(document.createRange().createContextualFragment(html));
    }, snippet);
    await until('the page', () => visit('/pages').then(() => page.getByText('From the snippet').count()));
  });

  it('charts calls and refusals', async () => {
    const { tab, client } = await driven(cluster.tokens[0], 'observer');
    for (const tool of ['read', 'read', 'read', 'write', 'write']) await client.call(tab.id, tool, {});
    const chart = (span) => page.getByRole('img', { name: `${span}: 3 calls answered, 2 refused` });
    await until('the calls', () => visit('').then(() => chart('Last 24 hours').count()));
    await inspect('overview');

    await press('Last 30 days');
    const heights = (kind) =>
      chart('Last 30 days')
        .locator(kind)
        .evaluateAll((bars) => bars.reduce((sum, bar) => sum + bar.getBBox().height, 0));
    assert.equal(((await heights('.answered')) / (await heights('.refused'))).toFixed(1), '1.5');
    await page.getByText('Show as a table').click();
    assert.equal((await records()).length, 30);
    await inspect('overview-month');
  });

  it('lists live pages with who is attached, and asks before it ends either', async () => {
    const { tab, client } = await driven();
    await tab.admit(await connect(cluster.mcp, await token(`${MARKUP} 1`)), 'observer');
    await tab.page.evaluate((title) => (document.title = title), MARKUP + 'w'.repeat(80));
    await until('the title', () => visit('/pages').then(() => control(`End page ${MARKUP}`).count()));
    assert.match(await card(tab).innerText(), new RegExp(`Awake\\s+${tabs.origin}\\s+3 tools`));
    const attached = await card(tab).locator('li > p').allInnerTexts();
    assert.deepEqual(attached.sort(), [`${MARKUP} 1 observer`, 'member-1 driver']);
    await inspect('pages');

    for (const action of ['attachment', 'page']) {
      await press(`End ${action} ${MARKUP}`);
      await inspect(`end-${action}`);
      await press('Cancel');
    }
    assert.equal((await client.call(tab.id, 'read', {})).outcome, 'ok');
  });

  it('ends an attachment and a page, whichever replica owns the room', async () => {
    const replicas = replicasOf('room-service');
    const rooms = () => Promise.all(replicas.map((replica) => cluster.metric(replica, 'tabwire_rooms')));
    const other = await connect(cluster.mcp, cluster.tokens[1]);
    const owners = new Set();
    await until('a room of each replica', async () => {
      const before = await rooms();
      const { tab, client } = await driven();
      owners.add((await rooms()).findIndex((now, replica) => now > before[replica]));
      await tab.admit(other, 'observer');
      await visit('/pages');
      await press('End attachment member-1', card(tab));
      await press('End this attachment');
      await says('status', /The attachment was ended/);
      assert.equal((await client.call(tab.id, 'read', {})).outcome, 'not_attached');
      assert.equal((await other.call(tab.id, 'read', {})).outcome, 'ok');

      await press('End page', card(tab));
      await press('End this page');
      await says('status', /The page was ended/);
      assert.equal(await card(tab).count(), 0);
      assert.equal((await other.call(tab.id, 'read', {})).outcome, 'page_gone');
      assert.match(await tab.when('a reason', (state) => state.error), /An administrator ended this room/);
      return replicas.every((_, replica) => owners.has(replica));
    });
  });

  it('allows an origin, and removes it with its pages', async () => {
    const origin = 'https://app.example.com';
    const connects = () => dial(cluster.page, origin).catch(() => false);
    await assert.rejects(dial(cluster.page, origin), /403/);
    await visit('/origins');
    await submit('Allow origin', { Origin: MARKUP });
    await says('alert', /origin/);
    assert.equal(await page.getByLabel('Origin').inputValue(), MARKUP);
    await inspect('origins-refused');

    await submit('Allow origin', { Origin: origin });
    await inspect('origins');
    const live = await until('the origin to be allowed', connects);
    live.send({ hello: {} });
    await live.next('welcome');

    await press(`Remove ${origin}`);
    await inspect('remove-origin');
    await press('Remove this origin');
    assert.equal(await row(origin).count(), 0);
    await until('its page to end', () => live.socket.readyState === live.socket.CLOSED);
    await until('the origin to be refused', async () => !(await connects()));
  });

  it('adds a member, changes their role, and removes them', async () => {
    const name = `${MARKUP} 2`;
    await visit('/members');
    await submit('Add member', { Name: name, Email: 'member-4@example.net' });
    assert.equal(await page.getByRole('status').innerText(), `${name} is now a member.`);
    await inspect('members');

    const visitor = await openBrowser();
    await visitor.goto(cluster.console);
    await signInAtProvider(visitor, 'member-4@example.net');
    const theirStatus = async () => (await visitor.goto(cluster.console)).status();
    assert.equal(await theirStatus(), 403);
    await press(`Make administrator ${name}`);
    assert.equal(await theirStatus(), 200);
    await press(`Make ordinary member ${name}`);
    assert.equal(await theirStatus(), 403);

    const secret = await token(name);
    const { tab } = await driven(secret);
    await press(`Remove ${name}`);
    await inspect('remove-member');
    await press('Remove this member');
    assert.equal(await row(name).count(), 0);
    await until('their token to fail', async () => (await statusOf(cluster.mcp, secret)) === 401);
    await until('their attachment to end', async () => {
      await visit('/pages');
      return card(tab).getByText('Nobody is attached').count();
    });
    await visitor.goto(cluster.console);
    assert.match(visitor.url(), /\/oauth\/sign-in/);
    await visitor.close();

    await visit('/members');
    await submit('Add member', { Name: 'other', Email: 'member-4@example.net' });
    await says('alert', /administrator removed/);
    await press('Removed members');
    await inspect('removed-members');
    await press(`Restore ${name}`);
    assert.equal(await page.getByRole('status').innerText(), `${name} is a member again.`);
  });

  it('never changes a member by adding one, and tells namesakes apart', async () => {
    await visit('/members');
    // One is listed, and the provider let the other in.
    for (const Email of [cluster.admin.toUpperCase(), 'member-3@example.com']) {
      await submit('Add member', { Name: 'other', Email });
      await says('alert', /has this email or subject already/);
    }
    for (const Email of ['desk-1@example.net', 'desk-2@example.net'])
      await submit('Add member', { Name: 'Desk', Email });
    await submit('Search', { Find: 'desk' });
    assert.equal(await page.getByRole('listitem').count(), 2);

    await press('Edit Desk (desk-2@');
    await submit('Save', { Email: 'desk-1@example.net' });
    await says('alert', /has this email or subject already/);
    await inspect('edit-member');
    await submit('Save', { Email: 'desk-3@example.net' });
    await says('status', /Desk was saved/);
    await visit('/tokens');
    assert.match(
      (await page.getByRole('option', { name: /^Desk/ }).allInnerTexts()).join(' '),
      /^Desk \(desk-1@example.net, desk\) Desk \(desk-3@example.net, desk-\w{6}\)$/,
    );
  });

  it('reaches a member at the end of a long list', async () => {
    const members = Array.from({ length: 210 }, (_, at) => `{ name = "member-${100 + at}", admin = true }`);
    const tenant = await cluster.declare('large', `members = [${members}]`);
    const visitor = await openBrowser();
    await visitor.goto(`${tenant.console}/members`);
    await signInWithToken(visitor, await tenant.token('member-100'));
    const last = visitor.locator('a.danger', { hasText: 'member-309' });
    do await Promise.all([visitor.waitForEvent('load'), visitor.locator('[rel=next]').click()]);
    while (!(await last.count()));
    await last.click();
    await control('Remove this member', visitor).click();
    await visitor.getByText('member-309 was removed.').waitFor();

    await visitor.goto(`${tenant.console}/tokens`);
    await visitor.getByLabel('Find').fill('Member 308');
    await Promise.all([visitor.waitForEvent('load'), control('Search', visitor).click()]);
    await visitor.getByLabel('Member').selectOption('member-308');
    await inspect('tokens-search', visitor);
    await control('Create token', visitor).click();
    await visitor.getByText('Here is the token for member-308').waitFor();
    await visitor.close();
  });

  it('keeps administrators from locking themselves out', async () => {
    await visit('/members');
    assert.equal(await control(/Remove|Make/, row(cluster.admin)).count(), 0);
    const post = (route, id) =>
      page.request.post(cluster.console + route, { form: { id }, headers: { Origin: base } });
    for (const route of ['/members/role', '/members/remove']) {
      assert.equal((await post(route, 'admin')).status(), 409);
      assert.equal((await post(route, cluster.admin)).status(), 404);
    }
  });

  it('shows a new token once, and revokes it', async () => {
    await cluster.print('member', 'add', 'script-1');
    await visit('/tokens');
    const typo = { form: { member: 'scirpt-1' }, headers: { Origin: base } };
    assert.equal((await page.request.post(`${cluster.console}/tokens`, typo)).status(), 404);
    await page.getByLabel('Expires after').selectOption('7 days');
    await page.getByLabel('Member').selectOption('script-1');
    await press('Create token');
    const secret = await copy('the token');
    assert.equal(await statusOf(cluster.mcp, secret), 200);
    const [created, expires] = await row('script-1').locator('time').allInnerTexts();
    assert.equal(Math.round((Date.parse(expires) - Date.parse(created)) / 3_600_000), 7 * 24);
    await inspect('tokens');
    await page.reload();
    assert.ok(!(await page.content()).includes(secret));

    await press('Revoke script-1');
    await press('Revoke this token');
    await says('status', /revoked/);
    await until('the token to fail', async () => (await statusOf(cluster.mcp, secret)) === 401);
  });

  it('signs a client out', async () => {
    const client = await OAuthClient.register(base, { client_name: MARKUP });
    const grant = await client.signIn(cluster.tokens[1]);
    assert.equal(await statusOf(cluster.mcp, grant.access_token), 200);
    await visit('/tokens');
    await press('Revoke', row(`member-2 in ${MARKUP}`));
    await inspect('revoke');
    await press('Revoke this token');
    await until('the token to fail', async () => (await statusOf(cluster.mcp, grant.access_token)) === 401);
    assert.equal((await client.refresh(grant.refresh_token)).error, 'invalid_grant');
  });

  it('searches the log, page by page, and exports what matches', async () => {
    const { tab, client } = await driven();
    await Promise.all(Array.from({ length: 52 }, () => client.call(tab.id, 'read', {})));
    await client.call(tab.id, 'write', {});
    await visit('/audit');
    await submit('Search', { 'User id': 'member-1', 'Page id': tab.id, Tool: 'write' });
    await until('the intent and outcome', async () => (await page.reload(), (await records()).length === 2));
    await inspect('audit');

    await submit('Search', { Tool: 'read' });
    assert.equal((await records()).length, 50);
    await press('Older');
    assert.equal((await records()).length, 2);
    const exported = jsonLines((await download('Export')).text);
    assert.equal(exported.length, 52);
    assert.deepEqual(exported, await cluster.audit('--page', tab.id, '--tool', 'read'));

    await submit('Search', { 'Before (UTC)': '2020-01-01T00:00' });
    await page.getByText('No record matches').waitFor();
    await submit('Search', { 'From (UTC)': '2021-01-01T00:00' });
    await says('alert', /must be later/);
  });

  it('records who made a change', async () => {
    await visit('/members');
    await submit('Add member', { Name: `${MARKUP} 3` });
    await until('the record', async () => {
      await visit('/audit?user=admin');
      return (await records()).some((record) => /<img.*3\s+by admin/s.test(record));
    });
    await inspect('audit-changes');
  });

  it('signs a checkpoint that the command accepts, and tells a whole log from a changed one', async () => {
    await visit('/audit');
    const { path, text } = await download('Download a checkpoint');
    await cluster.print('audit', 'verify', '--checkpoint', path);
    await press('Verify the log');
    const [, checked] = /intact: (\d+) records/.exec(await page.getByRole('status').innerText());
    assert.ok(checked >= JSON.parse(text).seq && JSON.parse(text).seq > 0);

    await cluster.sql("UPDATE audit_records SET tool = 'other' WHERE tenant = 'default' AND seq = 2");
    await press('Verify the log');
    await says('alert', /record 2 was changed/);
  });

  it("knows nothing of another tenant's pages", async () => {
    const tab = await tabs.open(school.page);
    await visit('/pages');
    assert.equal(await card(tab).count(), 0);
    assert.equal((await visit(`/pages/end?page=${tab.id}`)).status(), 404);
    await inspect('failure');
    const request = { form: { page: tab.id }, headers: { Origin: base } };
    assert.equal((await page.request.post(`${cluster.console}/pages/end`, request)).status(), 404);
    assert.equal((await tab.state()).link, 'linked');
  });

  it('runs no script but its own', async () => {
    for (const route of [...SECTIONS, '/unknown']) {
      const policy = (await visit(route)).headers()['content-security-policy'];
      assert.equal(
        policy.replaceAll(/'sha256-[^']+'/g, 'HASH'),
        "default-src 'none'; style-src HASH; script-src HASH; img-src data:; base-uri 'none'; " +
          "frame-ancestors 'none'; form-action 'self'",
      );
    }
    await page.evaluate(() => {
      document.body.append(Object.assign(document.createElement('script'), { text: 'window.ran = true' }));
    });
    await until('the violation', () => problems.pop());
    assert.equal(await page.evaluate(() => window.ran), undefined);
  });

  it('refuses a form from another origin, although the cookie comes with it', async () => {
    await page.goto(tabs.origin);
    await page.setContent(`<form method="post" action="${cluster.console}/origins">
      <button name="origin" value="https://other.example.com">Send</button></form>`);
    const [response] = await Promise.all([page.waitForResponse(/origins$/), press('Send')]);
    assert.ok(await response.request().headerValue('cookie'));
    assert.equal(response.status(), 403);
    await visit('/origins');
    assert.equal(await row('other.example.com').count(), 0);
  });

  it('works by keyboard alone', async () => {
    const focused = () => page.evaluate(() => document.activeElement.textContent);
    const enter = () => loading(() => page.keyboard.press('Enter'));
    const tabTo = (text) =>
      until(`the focus on ${text}`, async () => {
        await page.keyboard.press('Tab');
        return (await focused()) === text;
      });

    await visit('');
    await tabTo('Origins');
    assert.equal(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), 'solid');
    await enter();
    await page.keyboard.press('Tab');
    assert.equal(await focused(), 'Skip to the content');
    for (const key of ['Enter', 'Tab']) await page.keyboard.press(key);
    await page.keyboard.type('https://keys.example.com');
    await enter();
    for (const text of ['Remove https://keys.example.com', 'Remove this origin']) {
      await tabTo(text);
      await enter();
    }
    await says('status', /keys.example.com was removed/);
  });
});
