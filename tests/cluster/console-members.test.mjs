// A tenant's administrator at work on members and their tokens.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { OAuthClient, signInAtProvider, signInWithToken, statusOf } from '../support/sign-in.mjs';
import { until } from '../support/wait.mjs';
import { clickRepeatedly } from '../support/web-page.mjs';
import {
  base,
  card,
  cluster,
  control,
  copy,
  driven,
  inspect,
  MARKUP,
  openBrowser,
  page,
  press,
  row,
  says,
  submit,
  token,
  visit,
} from './console/administrator.mjs';

describe('the console', () => {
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
    const visitor = await openBrowser();
    await visitor.goto(cluster.console);
    await signInAtProvider(visitor, 'member-3@example.com');
    await visitor.getByRole('heading', { name: 'The console is for administrators' }).waitFor();
    await visitor.close();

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
    assert.match(visitor.url(), /after=/, 'it keeps its place in the list');

    await visitor.goto(`${tenant.console}/members`);
    await visitor.getByLabel('Name', { exact: true }).fill('zz');
    await clickRepeatedly(control('Add member', visitor));
    assert.match(await visitor.getByRole('listitem').first().innerText(), /^zz/);
    assert.equal((await cluster.print('member', 'list', '--tenant', 'large')).match(/^zz/gm).length, 1);

    await visitor.goto(`${tenant.console}/tokens`);
    await visitor.getByLabel('Find').fill('Member 308');
    await Promise.all([visitor.waitForEvent('load'), control('Search', visitor).click()]);
    await visitor.getByRole('combobox', { name: 'Member' }).selectOption('member-308');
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

  it('makes one token of a form that several replicas get, shows it once, and revokes it', async () => {
    await cluster.print('member', 'add', 'script-1');
    await visit('/tokens');
    const typo = { form: { member: 'scirpt-1' }, headers: { Origin: base } };
    assert.equal((await page.request.post(`${cluster.console}/tokens`, typo)).status(), 404);
    await page.getByLabel('Expires after').selectOption('7 days');
    await page.getByLabel('Member').selectOption('script-1');
    await clickRepeatedly(control('Create token'));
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
});
