// In a browser, under `tabwire dev`: the examples of an app's login, and the member's own page.

import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { assertAccessible } from '../support/accessibility.mjs';
import { launchChromium } from '../support/chromium.mjs';
import { connect } from '../support/client.mjs';
import { ROOT, start } from '../support/command.mjs';
import { dialAndAdmit } from '../support/link.mjs';
import { SECRET } from '../support/page-token.mjs';
import { freePort } from '../support/ports.mjs';
import { Relay } from '../support/relay.mjs';
import {
  OAuthClient,
  postForm,
  sessionCookie,
  startCallback,
  statusOf,
  untilStatus,
} from '../support/sign-in.mjs';
import { until } from '../support/wait.mjs';

const PYTHON = join(process.env.CARGO_TARGET_DIR ?? join(ROOT, 'target'), 'python/bin/python');

let relay, browser, callback, nodeApp, pythonApp;
const baseOf = (tenant) => relay.mcp.replace(/\/mcp$/, `/t/${tenant}`);

/** The app knows the relay as localhost, while its clients use 127.0.0.1. */
const envOf = (tenant) => ({
  PAGE_TOKEN_SECRET: SECRET,
  TENANT_URL: baseOf(tenant).replace('127.0.0.1', 'localhost'),
});

async function startNodeApp() {
  Object.assign(process.env, envOf('node'));
  const { tabwireLogin } = await import('../../examples/login/node.mjs');
  nodeApp = createServer((request, response) => {
    const id = Number(/\buser=(\d+)/.exec(request.headers.cookie)[1]);
    return tabwireLogin(request, response, { id, name: `Member ${id}` });
  });
  await once(nodeApp.listen(0, '127.0.0.1'), 'listening');
  return nodeApp.address().port;
}

async function startPythonApp() {
  const port = await freePort();
  const env = { ...envOf('python'), PYTHONPATH: join(ROOT, 'examples/login') };
  pythonApp = start(PYTHON, ['-B', join(ROOT, 'tests/relay/python/login_app.py'), String(port)], env);
  await until('the Python app', () => {
    assert.equal(pythonApp.child.exitCode, null, pythonApp.stderr);
    return pythonApp.stderr.includes('running on');
  });
  return port;
}

before(async () => {
  [relay, browser, callback] = await Promise.all([Relay.start(), launchChromium(), startCallback()]);
  const ports = { node: await startNodeApp(), python: await startPythonApp() };
  const tenants = Object.entries(ports).map(
    ([
      name,
      port,
    ]) => `[[tenant]]\nname = "${name}"\ntitle = "Notes"\norigins = ["loopback"]\nguests = "provider"
      login_url = "http://localhost:${port}/login"\npage_tokens = { keys = ["${SECRET}"] }\n`,
  );
  await writeFile(join(relay.home, 'tenants.toml'), tenants.join(''));
  assert.equal((await relay.run('tenant', 'apply', join(relay.home, 'tenants.toml'))).status, 0);
  await untilStatus(`${baseOf('python')}/mcp`, 'none', 401);
});
after(async () => {
  pythonApp?.child.kill();
  nodeApp?.close();
  callback?.close();
  await Promise.all([browser?.close(), relay?.stop()]);
});

const signInToApp = (page, user) =>
  page.context().addCookies([{ name: 'user', value: String(user), url: 'http://localhost' }]);

async function pageOf(user) {
  const page = await browser.newPage({ viewport: { width: 320, height: 700 } });
  await signInToApp(page, user);
  return page;
}

/** Connects a client with one click, and returns its access token. */
async function allow(page, tenant, name) {
  const client = await OAuthClient.register(baseOf(tenant), {
    redirect_uris: [callback.url],
    client_name: name,
  });
  client.redirectUri = callback.url;
  await page.goto(client.authorizeUrl());
  await page.getByRole('button', { name: 'Allow and sign in' }).click();
  await page.waitForURL(`${callback.url}?*`);
  const code = new URL(page.url()).searchParams.get('code');
  const fields = { grant_type: 'authorization_code', code, code_verifier: client.verifier };
  return (await client.post('token', fields)).access_token;
}

const textOf = (page) => page.locator('main').innerText();

describe("the example of an app's login", () => {
  for (const tenant of ['node', 'python']) {
    it(`connects a client with one click, and leads only to the relay: ${tenant}`, async () => {
      const page = await pageOf(1);
      const asked = page.waitForRequest(/\/login\?challenge=/);
      const token = await allow(page, tenant, 'Assistant');
      assert.equal(JSON.parse(Buffer.from(token.split('.')[1], 'base64url')).sub, '1');

      const elsewhere = `${(await asked).url()}&redirect_uri=${callback.url}&return_to=${callback.url}`;
      await page.goto(elsewhere);
      assert.equal(page.url().split('?')[0], `${baseOf(tenant)}/oauth/login`);
      assert.match(await textOf(page), /was used before/);
      await assertAccessible(page);
      await page.getByRole('link', { name: 'Sign in again' }).click();
      assert.match(await textOf(page), /Signed in as Member 1/);
    });
  }

  it("signs in someone who comes by an invite, and leads back to the invite's page", async () => {
    const [base, secret] = [baseOf('python'), randomBytes(16).toString('hex')];
    const sponsor = await connect(`${base}/mcp`, await allow(await pageOf(5), 'python', 'Sponsor'));
    const tab = await dialAndAdmit(`${base.replace('http', 'ws')}/page`, sponsor);
    const digest = createHash('sha256').update(secret).digest('hex');
    const invites = [
      { id: 'invite', digest, role: 'ROLE_OBSERVER', uses: 1, expiresAtMs: Date.now() + 600_000 },
    ];
    tab.send({ consent: { grants: [{ userId: '5', role: 'ROLE_OBSERVER' }], invites, nowMs: Date.now() } });
    await until('the invite', async () => (await tab.next('roster')).inviteIds);

    const page = await pageOf(6);
    await page.goto(`${base}/i#${secret}`);
    await page.getByRole('button', { name: 'Sign in to join' }).click();
    await page.getByRole('button', { name: 'Join', exact: true }).waitFor();
    assert.match(await textOf(page), /Signed in as Member 6/);
    await sponsor.sdk.close();
    tab.socket.close();
  });
});

describe("a member's own page", () => {
  it('shows their clients and activity, and disconnects one', async () => {
    const [page, mcp] = [await pageOf(2), `${baseOf('node')}/mcp`];
    const [kept, dropped] = [
      await allow(page, 'node', 'Assistant'),
      await allow(page, 'node', '<b>Editor</b>'),
    ];
    const client = await connect(mcp, kept, undefined, { name: 'assistant' });
    const tab = await dialAndAdmit(`${baseOf('node').replace('http', 'ws')}/page`, client);
    tab.answerAll();
    for (const input of [{}, {}]) await client.call(tab.id, 'read', input);
    await until('the calls', async () => {
      await page.goto(`${baseOf('node')}/account`);
      return /assistant used read on localhost:3000\.\s+2 times/.test(await textOf(page));
    });
    assert.match(await textOf(page), /A tab on localhost:3000 let your clients in\. They can only read/);
    for (const colorScheme of ['light', 'dark']) {
      await page.emulateMedia({ colorScheme });
      await assertAccessible(page);
    }

    await page.getByRole('button', { name: 'Disconnect <b>Editor</b>' }).click();
    await page.getByText('That client is disconnected.').waitFor();
    assert.match(await textOf(page), /<b>Editor<\/b> was disconnected/);
    assert.equal(await page.getByRole('button', { name: 'Disconnect' }).count(), 1);
    await untilStatus(mcp, dropped, 401);
    assert.notEqual(await statusOf(mcp, kept), 401);
    await client.sdk.close();
    tab.socket.close();
  });

  it("shows the app's next user nothing of the last one, whose open page can then do nothing", async () => {
    const page = await pageOf(3);
    const token = await allow(page, 'node', 'Private');
    await page.goto(`${baseOf('node')}/account`);
    const form = await page.locator('li form').evaluate((it) => Object.fromEntries(new FormData(it)));
    await signInToApp(page, 4);
    await page.reload();
    assert.match(await textOf(page), /Signed in as Member 4[^]*No client is connected/);
    assert.doesNotMatch(await textOf(page), /Private/);
    await assertAccessible(page);

    const cookies = await page.context().cookies(baseOf('node'));
    const Cookie = cookies.map(({ name, value }) => `${name}=${value}`).join('; ');
    const send = (fields) => postForm(`${baseOf('node')}/account`, fields, { Cookie });
    const notice = (await send(form)).headers.getSetCookie()[0].split(';')[0].split('=');
    await page.context().addCookies([{ name: notice[0], value: notice[1], url: new URL(relay.mcp).origin }]);
    await page.reload();
    assert.match(await textOf(page), /nothing was disconnected/);
    await send({ ...form, user: '4' });
    assert.notEqual(await statusOf(`${baseOf('node')}/mcp`, token), 401);
  });

  it('takes its form twice, but not from another site, and keeps the owner token', async () => {
    const base = new URL(relay.mcp).origin;
    const [Cookie, token] = [await sessionCookie(base, relay.token), await relay.createToken('owner')];
    const html = await (await fetch(`${base}/account`, { headers: { Cookie } })).text();
    const [[, client], ...others] = html.matchAll(/name="client" value="(.*?)"/g);
    assert.deepEqual(others, []);
    const send = (client, headers) =>
      postForm(`${base}/account`, { user: 'owner', client }, { Cookie, ...headers });
    assert.equal((await send(client, { Origin: 'http://localhost:3000' })).status, 403);
    for (const { headers } of await Promise.all([send(client), send(client)]))
      assert.equal(headers.get('location'), '/account');
    await untilStatus(relay.mcp, token, 401);
    assert.equal((await send('owner')).status, 409);
  });
});
