// Pages whose back end names their user: examples/saas, and tokens made by hand.

import assert from 'node:assert/strict';
import { generateKeyPairSync, sign } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, afterEach, before, describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { Cluster } from '../support/cluster.mjs';
import { ROOT, start } from '../support/command.mjs';
import { dial } from '../support/link.mjs';
import { hmac, inSeconds, jwt, SECRET } from '../support/page-token.mjs';
import { OAuthClient, signInAtProvider, startCallback } from '../support/sign-in.mjs';
import { Tabs } from '../support/tabs.mjs';
import { until } from '../support/wait.mjs';
import { clickWidget, widgetText } from '../support/widget.mjs';

const [OVER_LIMIT, REFUSED] = [4102, 4103];

let cluster, tabs;
before(async () => {
  cluster = await Cluster.start();
  tabs = await Tabs.start();
});
after(() => Promise.all([cluster?.stop(), tabs?.stop()]));

/** A tenant that requires page tokens, once every replica knows of it. */
async function declare(name, more = '', keys = [SECRET]) {
  const tokens = `page_tokens = { required = true, keys = ${JSON.stringify(keys)} }`;
  const tenant = await cluster.declare(name, `origins = ["loopback"]\n${tokens}\n${more}`);
  const knows = async (replica) =>
    (await fetch(`http://${cluster.address(replica)}/t/${name}/page`)).status !== 404;
  for (const replica of ['page-gateway-1', 'page-gateway-2']) await until('the tenant', () => knows(replica));
  return tenant;
}

const clientOf = async (tenant, user) => connect(tenant.mcp, await tenant.token(user));

/** A page by hand. Its `outcome` is the relay's welcome, or how the relay closed the socket. */
async function greet(tenant, pageToken, resume) {
  const page = await dial(tenant.page);
  const answered = new Promise((done) => page.socket.once('message', done));
  page.send({ hello: { pageToken, resume, visit: { id: 'visit' } } });
  page.outcome =
    (await Promise.race([answered.then(() => undefined), page.closed])) ?? (await page.next('welcome'));
  return page;
}

describe('the example SaaS', () => {
  let tenant, notes, origin, callback;
  before(async () => {
    tenant = await declare('notes', cluster.providerLine());
    callback = await startCallback();
    const env = { PORT: '0', TENANT_URL: tenant.base, PAGE_TOKEN_SECRET: SECRET };
    notes = start(process.execPath, [join(ROOT, 'examples/saas/main.mjs')], env);
    origin = await until('the example', () => {
      assert.equal(notes.child.exitCode, null, notes.stderr);
      return /http:\S+/.exec(notes.stdout)?.[0];
    });
  });
  after(() => {
    notes?.child.kill();
    callback?.close();
  });

  async function signInClient(email) {
    const oauth = await OAuthClient.register(tenant.base, { redirect_uris: [callback.url] });
    oauth.redirectUri = callback.url;
    const page = await tabs.browser.newPage();
    await page.goto(oauth.authorizeUrl());
    await signInAtProvider(page, email);
    await page.waitForURL((url) => url.href.startsWith(callback.url));
    const code = new URL(page.url()).searchParams.get('code');
    await page.close();
    const grant = {
      grant_type: 'authorization_code',
      code,
      code_verifier: oauth.verifier,
      redirect_uri: callback.url,
    };
    return connect(tenant.mcp, (await oauth.post('token', grant)).access_token);
  }

  async function signInToNotes(page, user) {
    await page.getByLabel('User').fill(user);
    await page.getByRole('button', { name: 'Sign in' }).click();
    await page.getByText(`Signed in as ${user}`).waitFor();
    await until('a link', async () => /Connected/.test(await widgetText(page)));
  }

  it('signs no token for someone who is not signed in', async () => {
    const response = await fetch(`${origin}/page-token`, { method: 'POST', headers: { Origin: origin } });
    assert.equal(response.status, 401);
  });

  it("lets its user's own client in with one click, and nobody else's", async (test) => {
    const page = await tabs.browser.newPage();
    test.after(() => page.close());
    await page.goto(origin);
    // The tab is open before the relay has ever heard of its user.
    await signInToNotes(page, 'member-1.example.com');
    const own = await signInClient('member-1@example.com');
    const other = await signInClient('member-2@example.com');
    assert.equal((await other.tool('pair_page')).outcome, 'invalid_arguments');

    const pairing = own.tool('pair_page');
    await until('the request', async () => /Your own agent/.test(await widgetText(page)));
    await clickWidget(page, 'Allow as driver');
    const { page: id, role } = (await pairing).json;
    assert.equal(role, 'driver');
    assert.deepEqual((await own.call(id, 'add_note', { text: 'Hello' })).json, { notes: ['Hello'] });
    assert.equal(await page.getByRole('listitem').textContent(), 'Hello');
    assert.equal((await other.call(id, 'list_notes', {})).outcome, 'not_attached');
    assert.deepEqual(await other.pages(), []);

    await page.reload();
    const clearing = own.call(id, 'clear_notes', {});
    await clickWidget(page, 'Run it');
    assert.deepEqual((await clearing).json, { notes: [] }, 'a reload keeps the room');

    await page.getByRole('button', { name: 'Sign out' }).click();
    await signInToNotes(page, 'member-2.example.com');
    assert.doesNotMatch(await widgetText(page), /member-1/);
    const nextPairing = other.tool('pair_page');
    await clickWidget(page, 'Allow as observer');
    const next = (await nextPairing).json.page;
    assert.notEqual(next, id, "the tab's next user has a new room");
    assert.equal((await own.call(next, 'list_notes', {})).outcome, 'not_attached');
    assert.equal((await own.call(id, 'list_notes', {})).outcome, 'page_gone');
  });
});

describe('a page token', () => {
  let tenant, neighbour;
  before(async () => {
    tenant = await declare('strict');
    neighbour = await declare('neighbour');
  });
  afterEach(() => tabs.closeAll());

  const refusals = {
    missing: [() => '', /requires a page token/],
    'not a JWT': [() => 'member-1', /not a signed JWT/],
    expired: [() => jwt(tenant, { exp: inSeconds(-60) }), /has expired/],
    unsigned: [() => jwt(tenant, {}, { alg: 'none', sign: () => Buffer.of() }), /not a signed JWT/],
    'signed with another key': [() => jwt(tenant, {}, hmac(`not ${SECRET}`)), /not signed by one of/],
    'for another tenant with the same key': [() => jwt(neighbour), /tenant's URL as its aud/],
    'for another origin': [() => jwt(tenant, { origin: 'http://localhost:3001' }), /another origin/],
    'too long-lived': [() => jwt(tenant, { exp: inSeconds(3_700) }), /within an hour/],
    'not valid yet': [() => jwt(tenant, { nbf: inSeconds(120) }), /not valid yet/],
  };
  for (const [what, [token, reason]] of Object.entries(refusals)) {
    it(`is refused with a reason if it is ${what}`, async () => {
      const { outcome } = await greet(tenant, token());
      assert.equal(outcome.code, REFUSED);
      assert.match(outcome.reason, reason);
    });
  }

  for (const [alg, type, options, digest] of [
    ['ES256', 'ec', { namedCurve: 'P-256' }, 'sha256'],
    ['EdDSA', 'ed25519', {}, null],
    ['RS256', 'rsa', { modulusLength: 2048 }, 'sha256'],
  ]) {
    it(`may be signed with ${alg}, whose public key is then no shared secret`, async () => {
      const { publicKey, privateKey } = generateKeyPairSync(type, options);
      const pem = publicKey.export({ type: 'spki', format: 'pem' });
      await writeFile(join(cluster.folder, `${type}.pem`), pem);
      const keyed = await declare(`key-${type}`, '', [SECRET, `file:${type}.pem`]);
      const key = { key: privateKey, dsaEncoding: 'ieee-p1363' };
      const signer = { alg, sign: (text) => sign(digest, Buffer.from(text), key) };
      const page = await greet(keyed, jwt(keyed, {}, signer));
      page.socket.close();
      assert.match(page.outcome.pageId, /^pg_/);
      for (const secret of [pem, pem.trim()])
        assert.equal((await greet(keyed, jwt(keyed, {}, hmac(secret)))).outcome.code, REFUSED);
    });
  }

  it("resumes its user's room unless it has expired, and never another user's", async () => {
    const { outcome: room } = await greet(tenant, jwt(tenant, { sub: 'member-3' }));
    const resume = { pageId: room.pageId, secret: room.secret };
    const outsider = await greet(tenant, jwt(tenant, { sub: 'member-4' }), resume);
    const expired = await greet(tenant, jwt(tenant, { sub: 'member-3', exp: inSeconds(-60) }), resume);
    assert.deepEqual(expired.outcome, { code: REFUSED, reason: 'the page token has expired' });
    const again = await greet(tenant, jwt(tenant, { sub: 'member-3' }), resume);
    for (const page of [outsider, again]) page.socket.close();
    assert.match(outsider.outcome.pageId, /^pg_/);
    assert.notEqual(outsider.outcome.pageId, room.pageId);
    assert.equal(again.outcome.pageId, room.pageId);
  });

  it("has the newest of its user's open tabs asked", async () => {
    const client = await clientOf(tenant, 'member-1');
    const open = () => tabs.open(tenant.page, {}, { pageToken: jwt(tenant) });
    const [older, newer] = [await open(), await open()];
    async function pairWith(tab) {
      const pairing = client.tool('pair_page');
      const { requestId, via } = await tab.request();
      assert.equal(via, 'page_token');
      await tab.act('approve', requestId, 'driver');
      assert.equal((await pairing).json.page, tab.id);
    }
    await pairWith(newer);
    const { pendingRequests, roster } = await older.state();
    assert.deepEqual([pendingRequests, roster], [[], []]);

    await newer.act('close');
    await until(
      'the room to end',
      async () => (await client.call(newer.id, 'read', {})).outcome === 'page_gone',
    );
    await pairWith(older);
  });

  it("makes its page count against the tenant's quota, though nobody has paired", async () => {
    const small = await declare('small', 'quota = { pages = 1 }');
    const first = await tabs.open(small.page, {}, { pageToken: jwt(small) });
    const token = jwt(small, { sub: 'member-2' });
    const { outcome } = await greet(small, token);
    assert.deepEqual(outcome, {
      code: OVER_LIMIT,
      reason: 'the tenant is at its quota of pages, which is 1',
    });

    await first.act('close');
    assert.notEqual((await tabs.open(small.page, {}, { pageToken: token })).id, first.id);
  });

  it('loses its page when its user is removed, for everyone on it', async () => {
    await tenant.token('member-5');
    const pageToken = jwt(tenant, { sub: 'member-5' });
    const [tab, visitor] = [
      await tabs.open(tenant.page, {}, { pageToken }),
      await clientOf(tenant, 'member-6'),
    ];
    await tab.admit(visitor);

    await cluster.print('member', 'remove', '--tenant', tenant.name, 'member-5');
    assert.match(await tab.when('an error', (state) => state.error), /no longer a member/);
    assert.equal((await visitor.call(tab.id, 'read', {})).outcome, 'page_gone');
    assert.match((await greet(tenant, pageToken)).outcome.reason, /no longer a member/);
  });
});
