// The HTTP API of a tenant's back end. Every answer here is checked against the document that the relay serves.

import assert from 'node:assert/strict';
import { before, describe, it } from 'node:test';
import { Validator } from '@cfworker/json-schema';
import { loginLines, pageWith, signInAtApp } from '../support/app-login.mjs';
import { jwt, SECRET } from '../support/page-token.mjs';
import { statusOf, untilStatus } from '../support/sign-in.mjs';
import { Sqlite, useTeam } from '../support/team.mjs';
import { until } from '../support/wait.mjs';

const [KEY, NEXT_KEY, OTHER_KEY] = ['a', 'b', 'c'].map((letter) => letter.repeat(40));
const withKeys = (...keys) => `${loginLines()}api_keys = ${JSON.stringify(keys)}\n`;

describe("the back end's API", () => {
  const team = useTeam(Sqlite);
  let tenant, other, document;
  before(async () => {
    tenant = await team.tenant('notes', () => `${withKeys(KEY)}members = [{ id = "desk", subject = "u-7" }]`);
    other = await team.tenant('other', () => withKeys(OTHER_KEY));
    document = await (await fetch(`${tenant.base}/api/v1/openapi.json`)).json();
  });

  /** `route` is a method and a path of the document. What `given` has beyond the path's parameters is the query. */
  async function api(route, given = {}, { key = KEY, base = tenant.base } = {}) {
    const [method, template] = route.split(' ');
    const path = template.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(given[name]));
    const query = new URLSearchParams(
      Object.entries(given).filter(([name]) => !template.includes(`{${name}}`)),
    );
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const response = await fetch(`${base}/api/v1${path}?${query}`, { method, headers });
    const [{ status }, text] = [response, await response.text()];
    const listed = document.paths[template]?.[method.toLowerCase()]?.responses[status];
    assert.ok(listed || status >= 400, `${route} does not document ${status}`);
    const schema = (listed ?? document.components.responses.Error).content?.['application/json'].schema;
    const body = schema ? JSON.parse(text) : {};
    const { errors } = new Validator({ ...schema, components: document.components }, '2020-12').validate(
      body,
    );
    assert.deepEqual(errors, []);
    return { status, headers: response.headers, ...body };
  }
  const clientsOf = async (sub) => (await api('GET /users/{sub}/clients', { sub })).clients;

  it('has each documented operation and no other, all but the document under a key', async () => {
    assert.deepEqual(document.servers, [{ url: `${tenant.base}/api/v1` }]);
    for (const [path, operations] of Object.entries(document.paths)) {
      for (const method of ['GET', 'POST', 'PUT', 'PATCH', 'DELETE']) {
        const operation = operations[method.toLowerCase()];
        const { error } = await api(`${method} ${path}`, { sub: 'a', id: 'b' }, { key: '' });
        const expected = operation?.security ? undefined : 'invalid_key';
        assert.equal(error, operation ? expected : 'method_not_allowed', `${method} ${path}`);
      }
    }
    assert.match((await api('GET /members')).message, /no such route/);
    assert.match((await api('GET /audit', {}, { base: `${team.base}/t/none` })).message, /no such tenant/);
  });

  it("lists a user's clients, and revokes one only under its own user", async () => {
    const sub = 'auth0|a/b é';
    const [first, second] = [await signInAtApp(tenant, { sub }), await signInAtApp(tenant, { sub })];
    const [newer, older] = await clientsOf(sub);
    assert.deepEqual(
      [older.kind, older.name, typeof older.lastSeenAt],
      ['oauth', 'An unnamed client', 'string'],
    );
    const revoke = (sub) => api('DELETE /users/{sub}/clients/{id}', { sub, id: older.id });
    assert.equal((await revoke('u-7')).error, 'not_found');
    assert.equal((await revoke(sub)).status, 204);
    await untilStatus(tenant.mcp, first.access_token, 401);
    assert.deepEqual(
      [await tenant.refresh(first), await tenant.refresh(second)],
      ['invalid_grant', undefined],
    );
    assert.deepEqual(
      (await clientsOf(sub)).map(({ id }) => id),
      [newer.id],
    );
    assert.deepEqual(await clientsOf('never seen'), []);
  });

  it('signs a user out everywhere, by the sub and not the member id', async () => {
    const [client, bystander] = [await signInAtApp(tenant, { sub: 'u-7' }), await signInAtApp(tenant, {})];
    const bearer = await tenant.print('token', 'create', '--user', 'desk');
    assert.deepEqual(
      (await clientsOf('u-7')).map(({ kind }) => kind),
      ['bearer', 'oauth'],
    );
    for (const route of ['POST /users/{sub}/sign-out', 'DELETE /users/{sub}'])
      assert.equal((await api(route, { sub: 'desk' })).error, 'conflict');
    const signOut = async () => (await api('POST /users/{sub}/sign-out', { sub: 'u-7' })).revoked;
    assert.deepEqual([await signOut(), await signOut()], [3, 0]);
    for (const token of [client.access_token, bearer]) await untilStatus(tenant.mcp, token, 401);
    assert.notEqual(await statusOf(tenant.mcp, bystander.access_token), 401);
    assert.equal((await signInAtApp(tenant, { sub: 'u-7' })).id, 'desk');
  });

  it('removes and restores a user, also one who has only ever had a page token', async () => {
    await signInAtApp(tenant, { sub: 'signed-in' });
    for (const sub of ['signed-in', 'page-only']) {
      const open = () => pageWith(tenant, jwt(tenant, { sub }));
      const page = await open();
      for (const _ of ['once', 'again'])
        assert.equal((await api('DELETE /users/{sub}', { sub })).status, 204, _);
      await page.closed;
      assert.match((await open()).refusal, /no longer a member/);
      assert.deepEqual([(await signInAtApp(tenant, { sub })).status, await clientsOf(sub)], [403, []]);
      assert.equal((await api('POST /users/{sub}/restore', { sub })).status, 204);
      assert.equal((await signInAtApp(tenant, { sub })).id, sub);
      const { records } = await api('GET /audit', { sub });
      const changes = records
        .filter(({ kind }) => kind === 'admin')
        .map(({ action, actor }) => action + actor);
      assert.deepEqual(changes, ['member_removed(api)', 'member_restored(api)']);
    }
  });

  it('gives the audit log in pages, in either order, and filtered', async () => {
    const all = (await api('GET /audit', { limit: 500 })).records;
    const read = async (query) => {
      const seqs = [];
      for (
        let page = { hasMore: true, cursor: 0 };
        page.hasMore;
        seqs.push(...page.records.map(({ seq }) => seq))
      )
        page = await api('GET /audit', { ...query, limit: 7, cursor: page.cursor });
      return seqs;
    };
    const upTo = all.at(-1).seq;
    const known = async (query) => (await read(query)).filter((seq) => seq <= upTo);
    const where = (test) => all.filter(test).map(({ seq }) => seq);
    const { at } = all[10];
    assert.deepEqual(await known({}), where(Boolean));
    assert.deepEqual(await known({ order: 'newest' }), where(Boolean).reverse());
    assert.deepEqual(
      await known({ sub: 'u-7' }),
      where(({ user }) => user === 'desk'),
    );
    assert.deepEqual(
      await known({ since: at.replace('Z', '+00:00') }),
      where((it) => it.at >= at),
    );
    assert.deepEqual(
      await known({ until: at }),
      where((it) => it.at < at),
    );
    assert.deepEqual([await read({ tool: 'none' }), await read({ page: 'pg_none' })], [[], []]);
    assert.ok(all.every((record) => record.tenant === 'notes'));
  });

  it('names what is wrong with a request', async () => {
    for (const [query, cause] of [
      [{ user: 'u-7' }, /unknown field `user`/],
      [{ sub: '' }, /1 to 255 bytes/],
      [{ sub: 'a\0b' }, /1 to 255 bytes/],
      [{ sub: ' ' }, /space at either end/],
      [{ sub: 'desk ' }, /space at either end/],
      [{ limit: 501 }, /`limit` is 1 to 500/],
      [{ cursor: 'abc' }, /cursor/],
      [{ order: 'up' }, /`oldest` or `newest`/],
      [{ since: 'yesterday' }, /`since` is a time like/],
    ]) {
      const { error, message } = await api('GET /audit', query);
      assert.equal(error, 'invalid_request');
      assert.match(message, cause);
    }
    assert.equal((await api('DELETE /users/{sub}', { sub: '*' })).error, 'invalid_request');
  });

  it("takes only the tenant's current keys, and shows none", async () => {
    const status = async (key) => (await api('GET /audit', {}, { key })).status;
    const bearer = await tenant.print('token', 'create', '--user', 'desk');
    for (const key of [OTHER_KEY, SECRET, bearer, 'kept']) assert.equal(await status(key), 401);
    assert.equal(await statusOf(tenant.mcp, KEY), 401);
    for (const [keys, cause] of [
      [[KEY], /"notes" and "other" have the same key/],
      [['short'], /key 1 of `api_keys`: a key has 32/],
    ])
      assert.match((await other.apply(withKeys(...keys))).stderr, cause);

    await tenant.declare(withKeys(KEY, NEXT_KEY));
    assert.deepEqual([await status(KEY), await status(NEXT_KEY)], [200, 200]);
    await tenant.declare(withKeys(NEXT_KEY));
    const shown = await team.relay.print('tenant', 'show', 'notes');
    assert.match(shown, /api_keys = \["kept"\]/);
    assert.match(await tenant.declare(shown.replace(/^(\[\[tenant\]\]|name = .*)$/gm, '')), /unchanged/);
    assert.deepEqual([await status(KEY), await status(NEXT_KEY)], [401, 200]);
  });

  it('limits the rate, and says when to come back', async () => {
    await team.restart({ TABWIRE_MAX_SIGN_INS_PER_ADDRESS: '3' });
    const { error, headers } = await until('the limit', async () => {
      const answer = await api('GET /audit', {}, { key: NEXT_KEY });
      return answer.status === 429 && answer;
    });
    assert.deepEqual([error, headers.get('retry-after') > 0], ['rate_limited', true]);
    assert.equal((await api('GET /audit', {}, { key: OTHER_KEY, base: other.base })).status, 200);
  });
});
