// Pages whose back end names their user, and the grants that their browsers remember. Tokens are made by hand.

import assert from 'node:assert/strict';
import { generateKeyPairSync, sign } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, afterEach, before, describe, it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { connect } from '../support/client.mjs';
import { Cluster, replicasOf } from '../support/cluster.mjs';
import { dial, READ } from '../support/link.mjs';
import { hmac, inSeconds, jwt, SECRET } from '../support/page-token.mjs';
import { Tabs } from '../support/tabs.mjs';
import { until } from '../support/wait.mjs';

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

describe('a remembered grant', () => {
  const ORIGIN = 'http://localhost:3000';
  let tenant;
  const pages = [];
  before(async () => {
    tenant = await declare('daily', 'quota = { pages = 4 }');
  });
  afterEach(async () => {
    for (const page of pages.splice(0)) await leave(page, { forGood: true });
  });

  const secretOf = (user) => `the secret of ${user}'s browser`;
  const roster = (page, what, isReady) => until(what, async () => isReady(await page.next('roster')));
  const listed = async (client) => (await client.pages()).filter(({ state }) => state !== 'gone');

  function leave(page, how) {
    if (page.socket.readyState === page.socket.OPEN) page.send({ leave: how });
    return page.closed;
  }

  /** A tab whose browser says that it always allows `user`, unless `remembered` says otherwise. */
  async function open(user, { sub = user, origin = ORIGIN, remembered, resume, grants } = {}) {
    const page = await dial(tenant.page, origin);
    pages.push(page);
    page.remembered = remembered ?? [{ userId: user, secret: secretOf(user) }];
    const hello = {
      pageToken: jwt(tenant, { sub, origin }),
      adapterVersion: '0.2.0',
      place: { url: `${origin}/invoices?month=3` },
      tools: { tools: [READ] },
      consent: { remembered: page.remembered, grants },
      visit: { id: 'visit' },
      resume,
    };
    page.send({ hello });
    const { pageId, secret } = await page.next('welcome');
    return Object.assign(page, { id: pageId, resume: { pageId, secret } });
  }

  /** Grants the next request, and returns what it came by. */
  async function allow(page, remembered = page.remembered) {
    const [{ id, user, via }] = await roster(page, 'a request', ({ requests }) => requests);
    page.grants = [{ userId: user.id, role: 'ROLE_DRIVER', requestId: id }];
    page.send({ consent: { grants: page.grants, remembered } });
    await roster(page, 'a seat', ({ seats, rememberedUserIds }) => seats && rememberedUserIds);
    return via;
  }

  /** The one click: the user's first call asks in their own tab. */
  async function allowAlways(user) {
    const [client, page] = [await clientOf(tenant, user), await open(user, { remembered: [] })];
    const listing = client.tool('list_page_tools', { page: page.id });
    assert.equal(
      await allow(page, [{ userId: user, secret: secretOf(user), isNew: true }]),
      'VIA_PAGE_TOKEN',
    );
    assert.equal((await listing).outcome, 'ok');
    return { client, page };
  }

  /** A socket closes before its room has stored that. Each request goes to the next replica. */
  function everyReplicaLists(client, only) {
    return until(`only ${only}`, async () => {
      for (let count = 0; count < 4; count++) {
        const shown = (await listed(client)).map(({ page, path, role, state }) => [page, path, role, state]);
        if (!isDeepStrictEqual(shown, [only])) return false;
      }
      return true;
    });
  }

  async function assertForgotten(page) {
    await roster(page, 'the verdict', ({ requests, forgottenUserIds }) => {
      assert.equal(requests, undefined);
      return forgottenUserIds;
    });
  }

  async function auditedFor(user, count) {
    const isAbout = (record) => record.user === user && ['remembered', 'forgotten'].includes(record.action);
    return until('the records', async () => {
      const records = (await cluster.audit('--tenant', tenant.name)).filter(isAbout);
      return (
        records.length >= count && records.map(({ action, detail }) => `${action} ${detail ?? ''}`.trim())
      );
    });
  }

  it('seats its member in each new tab after every owner has died, and closed tabs do not pile up', async () => {
    const { client, page: first } = await allowAlways('member-1');
    await leave(first, { absence: 'ABSENCE_CLOSED' });
    await everyReplicaLists(client, [first.id, '/invoices', 'driver', 'asleep']);
    for (const owner of replicasOf('room-service')) await cluster.restart(owner, 'SIGKILL');
    for (let count = 0; count < 6; count++) {
      const page = await open('member-1');
      assert.equal(await allow(page), 'VIA_REMEMBERED');
      await leave(page, { absence: 'ABSENCE_CLOSED' });
    }
    const last = await open('member-1');
    await allow(last);
    await everyReplicaLists(client, [last.id, '/invoices', 'driver', 'awake']);
  });

  it('is of no use to another origin or page user, nor without its secret or a seat', async () => {
    const { client, page } = await allowAlways('member-2');
    const planted = [{ userId: 'member-2', secret: 'a secret that a page made up', isNew: true }];
    const others = [
      await open('member-2', { origin: 'http://localhost:3001' }),
      await open('member-2', { sub: 'member-9' }),
      await open('member-2', { sub: 'member-9', remembered: planted }),
    ];
    await Promise.all(others.map(assertForgotten));
    const allowed = (await listed(client)).filter(({ role }) => role === 'driver');
    assert.deepEqual(
      allowed.map(({ page }) => page),
      [page.id],
    );
  });

  it('ends in every tab with detach_page, and no page can store it again', async () => {
    const { client, page } = await allowAlways('member-3');
    await allow(await open('member-3'));
    assert.equal((await client.tool('detach_page', { page: page.id })).outcome, 'ok');
    assert.deepEqual(await listed(client), []);
    const again = [{ userId: 'member-3', secret: secretOf('member-3'), isNew: true }];
    await assertForgotten(await open('member-3', { remembered: again }));
    assert.deepEqual(await auditedFor('member-3', 2), ['remembered', 'forgotten detached']);
  });

  it('does not come back with a member who is removed and restored', async () => {
    const { page } = await allowAlways('member-4');
    await leave(page, { absence: 'ABSENCE_CLOSED' });
    for (const verb of ['remove', 'restore'])
      await cluster.print('member', verb, '--tenant', tenant.name, 'member-4');
    assert.deepEqual(await auditedFor('member-4', 2), ['remembered', 'forgotten left_the_tenant']);
    await until('the member to be back', async () => {
      const { outcome, socket } = await greet(tenant, jwt(tenant, { sub: 'member-4' }));
      socket.close();
      return outcome.pageId;
    });
    await assertForgotten(await open('member-4'));
  });

  it('keeps its room while that is out of memory, and takes its tab back', async () => {
    const { client, page } = await allowAlways('member-5');
    await leave(page, { absence: 'ABSENCE_FROZEN' });
    const owner = () => cluster.sql(`SELECT owner FROM room_rooms WHERE page_id = '${page.id}'`);
    await until('the room to be parked', async () => (await owner()) === 'nobody');
    assert.equal((await client.call(page.id, 'read')).outcome, 'page_asleep');

    const thawed = await open('member-5', { resume: page.resume, grants: page.grants });
    thawed.answerAll();
    assert.deepEqual([thawed.id, (await client.call(page.id, 'read')).outcome], [page.id, 'ok']);
  });
});
