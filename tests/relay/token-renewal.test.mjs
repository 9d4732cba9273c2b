// A page token is renewed while its page is open, and no call is served once it has expired.

import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { dial } from '../support/link.mjs';
import { inSeconds, jwt, SECRET } from '../support/page-token.mjs';
import { useSite } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';

const [UNAVAILABLE, REFUSED] = [4100, 4103];

describe('a page token', () => {
  const scene = useSite();
  const tenant = {};
  /** What the back end signs next. Null is a sign-out. */
  let claims;

  before(async () => {
    const file = join(scene.relay.home, 'tenant.toml');
    const tokens = `page_tokens = { required = true, keys = ["${SECRET}"] }`;
    await writeFile(file, `[[tenant]]\nname = "mail"\norigins = ["loopback"]\n${tokens}`);
    await scene.relay.run('tenant', 'apply', file);
    tenant.base = scene.relay.mcp.replace(/\/mcp$/, '/t/mail');
    tenant.page = `${tenant.base.replace('http', 'ws')}/page`;
    const { stdout } = await scene.relay.run('token', 'create', '--tenant', 'mail', '--user', 'member-1');
    scene.client = await until('the tenant', () =>
      connect(`${tenant.base}/mcp`, stdout.trim()).catch(() => null),
    );
  });

  function open(first) {
    claims = first;
    scene.site.files.set('/token', (response) => {
      response.writeHead(claims ? 200 : 401).end(claims && jwt(tenant, claims()));
    });
    const script = async () => {
      await window.tool('inbox', () => 'Mail', { annotations: { readOnlyHint: true } });
      await window.tool('wipe', () => 'Wiped', { annotations: { destructiveHint: true } });
      async function pageToken() {
        const response = await fetch('/token');
        if (!response.ok) throw new Error('Not signed in.');
        return response.text();
      }
      window.handle = window.attach({ ...window.values, pageToken });
    };
    return scene.drive(scene.site.page('/', { values: { relay: tenant.page, ui: false }, script }));
  }
  const comeToFront = (tab) => tab.page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));

  it('is renewed on the same socket, so that a prompt outlives it', async () => {
    let sockets = 0;
    scene.context.once('page', (page) => page.on('websocket', () => sockets++));
    const exp = inSeconds(8);
    const { tab, call } = await open(() => ((claims = () => ({})), { exp }));
    assert.equal((await tab.state()).policy.invites, 'off');
    const calling = call('wipe');
    const { callId } = await tab.prompt();
    await until('the first token to expire', () => inSeconds(0) > exp);
    await tab.act('confirm', callId, true);
    assert.deepEqual([(await calling).body, sockets], ['Wiped', 1]);
  });

  it('that is renewed for someone else ends the room', async () => {
    const { tab, call } = await open(() => ({ exp: inSeconds(6) }));
    claims = () => ({ sub: 'member-2' });
    await tab.when('a new room', ({ pageId }) => pageId && pageId !== tab.id);
    assert.equal((await call('inbox')).outcome, 'page_gone');
  });

  it('is fetched before each call, so a user who signs in unseen gives the last one nothing', async () => {
    const { call } = await open(() => ({}));
    assert.equal((await call('inbox')).body, 'Mail');
    claims = () => ({ sub: 'member-2' });
    assert.equal((await call('inbox')).outcome, 'page_gone');
  });

  it('is fetched when the tab comes to the front', async () => {
    const { tab, call } = await open(() => ({}));
    claims = null;
    await comeToFront(tab);
    await tab.when('the failure', ({ error }) => error);
    assert.equal((await call('inbox')).outcome, 'page_asleep');
    claims = () => ({});
    await tab.when('a link', ({ link }) => link === 'linked');
    assert.equal((await call('inbox')).body, 'Mail');

    claims = () => ({ sub: 'member-2' });
    await comeToFront(tab);
    await tab.when('a new room', ({ pageId }) => pageId && pageId !== tab.id);
  });

  it('is fetched when another tab attaches as someone else', async () => {
    const { tab, call } = await open(() => ({}));
    claims = () => ({ sub: 'member-2' });
    await scene.visit(tab.page.url());
    await tab.when('a new room', ({ pageId }) => pageId && pageId !== tab.id);
    assert.equal((await call('inbox')).outcome, 'page_gone');
  });

  async function greet(claims) {
    const page = await dial(tenant.page);
    page.send({ hello: { pageToken: jwt(tenant, claims) } });
    await page.next('welcome');
    return page;
  }

  it('that the page does not renew closes its socket, with a code after which the page dials again', async () => {
    const exp = inSeconds(4);
    const page = await greet({ exp });
    assert.deepEqual(await page.closed, { code: UNAVAILABLE, reason: 'the page token has expired' });
    assert.ok(inSeconds(0) >= exp);
    const again = await dial(tenant.page);
    again.send({ hello: { pageToken: jwt(tenant, { exp }) } });
    assert.equal((await again.closed).code, REFUSED);
  });

  it("is not replaced by another user's, or by a bad one", async () => {
    for (const [claims, reason] of [
      [{ sub: 'member-2' }, /names another user/],
      [{ exp: inSeconds(-60) }, /has expired/],
      [{ aud: 'another' }, /aud/],
    ]) {
      const page = await greet({});
      page.send({ pageToken: { token: jwt(tenant, claims) } });
      assert.equal((await page.closed).code, REFUSED);
      assert.match((await page.closed).reason, reason);
    }
  });
});
