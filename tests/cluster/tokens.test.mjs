// Codes and tokens: each way in which one is refused, and what must not sign anyone out.

import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { Cluster, replicasOf } from '../support/cluster.mjs';
import { OAuthClient, postForm, sessionCookie, statusOf } from '../support/sign-in.mjs';
import { until } from '../support/wait.mjs';

let cluster, client, bearer;
before(async () => {
  cluster = await Cluster.start();
  [client, [bearer]] = [await OAuthClient.register(cluster.base), cluster.tokens];
});
after(() => cluster?.stop());

/** What each gateway says to a token. */
const statuses = (token) =>
  Promise.all(
    replicasOf('gateway-mcp').map((replica) => statusOf(`http://${cluster.address(replica)}/mcp`, token)),
  );
const [WORKS, REFUSED] = [
  [200, 200],
  [401, 401],
];
/** A revocation reaches each gateway within a second. */
const refusedInTime = (token) =>
  until('the refusal', async () => (await statuses(token)).every((status) => status === 401), 1_000);
const decode = (part) => JSON.parse(Buffer.from(part, 'base64url'));
const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const untilLoggedLast = (action) =>
  until(action, async () => (await cluster.audit()).at(-1).action === action);

describe('an access token', () => {
  it('is refused when it is unsigned, altered, or for another resource', async () => {
    const { access_token, refresh_token } = await client.signIn(bearer);
    assert.deepEqual(await statuses(access_token), WORKS);
    const [header, claims, signature] = access_token.split('.');
    assert.deepEqual(
      [decode(header).typ, decode(claims).aud, decode(claims).iss],
      ['at+jwt', cluster.mcp, cluster.base],
    );
    const school = await (
      await OAuthClient.register(`${cluster.base}/t/school`)
    ).signIn(cluster.announced.tenants[1].tokens[0]);
    for (const token of [
      `${encode({ ...decode(header), alg: 'none' })}.${claims}.`,
      `${header}.${claims}.`,
      `${header}.${encode({ ...decode(claims), exp: 2 ** 40 })}.${signature}`,
      school.access_token,
      refresh_token,
      (await sessionCookie(cluster.base, bearer)).split('=')[1],
    ]) {
      assert.deepEqual(await statuses(token), REFUSED, token);
    }
    const { headers } = await fetch(cluster.mcp, { headers: { Authorization: 'Bearer x' } });
    assert.equal(
      headers.get('www-authenticate'),
      `Bearer resource_metadata="${cluster.base}/.well-known/oauth-protected-resource/mcp", error="invalid_token"`,
    );
  });

  it('expires, even in the cache of a gateway, as does the bearer token that it came from', async () => {
    const brief = await cluster.print('token', 'create', '--user', 'member-1', '--expires', '15s');
    const { access_token, refresh_token, expires_in } = await client.signIn(brief);
    assert.ok(expires_in <= 16);
    assert.deepEqual([await statuses(brief), await statuses(access_token)], [WORKS, WORKS]);
    await until('its end', async () => (await statuses(access_token))[0] === 401);
    assert.deepEqual([await statuses(brief), await statuses(access_token)], [REFUSED, REFUSED]);
    assert.equal((await client.refresh(refresh_token)).error, 'invalid_grant');
  });

  it('is refused at every gateway once it is revoked', async () => {
    const ways = [
      ({ refresh_token }) => client.post('revoke', { token: refresh_token }),
      ({ access_token }) => client.post('revoke', { token: access_token }),
      ({ access_token }) => cluster.print('token', 'revoke', decode(access_token.split('.')[1]).sid),
      () => cluster.print('member', 'remove', 'leaver'),
    ];
    const own = await cluster.print('token', 'create', '--user', 'leaver');
    for (const revoke of ways) {
      const tokens = await client.signIn(own);
      assert.deepEqual(await statuses(tokens.access_token), WORKS);
      await revoke(tokens);
      await refusedInTime(tokens.access_token);
      assert.equal((await client.refresh(tokens.refresh_token)).error, 'invalid_grant');
    }
  });

  it('outlives a rotation of the keys, and its client outlives their retirement', async () => {
    const first = await client.signIn(bearer);
    const withSession = await connect(cluster.mcp, first.access_token, '2025-11-25');
    await cluster.print('keys', 'rotate');
    let latest = first;
    const keyOf = ({ access_token }) => decode(access_token.split('.')[0]).kid;
    await until(
      'the new key',
      async () => keyOf((latest = await client.refresh(latest.refresh_token))) !== keyOf(first),
    );
    assert.deepEqual(
      [await statuses(first.access_token), await statuses(latest.access_token)],
      [WORKS, WORKS],
    );
    assert.deepEqual(await withSession.pages(), []);

    await cluster.print('keys', 'rotate', '--retire-old');
    await refusedInTime(latest.access_token);
    assert.deepEqual(await statuses((await client.refresh(latest.refresh_token)).access_token), WORKS);
  });
});

describe('a code', () => {
  it('needs its verifier, its client, its redirect and its resource', async () => {
    const [fields, other] = [await client.code(bearer), await OAuthClient.register(cluster.base)];
    for (const [change, error] of [
      [{ code_verifier: 'v'.repeat(43) }, 'invalid_grant'],
      [{ code_verifier: '' }, 'invalid_grant'],
      [{ client_id: other.id }, 'invalid_grant'],
      [{ client_id: 'unknown\0' }, 'invalid_client'],
      [{ redirect_uri: 'http://localhost/other' }, 'invalid_grant'],
      [{ resource: `${cluster.base}/t/school/mcp` }, 'invalid_target'],
      [{ grant_type: 'password' }, 'unsupported_grant_type'],
    ]) {
      assert.equal(
        (await client.post('token', { ...fields, ...change })).error,
        error,
        JSON.stringify(change),
      );
    }
    assert.equal((await client.post('token', { ...fields, resource: `${cluster.mcp}/` })).status, 200);
  });

  it('works once, and its second use ends what the first gave', async () => {
    const fields = await client.code(bearer);
    const { access_token } = await client.post('token', fields);
    assert.equal((await client.post('token', fields)).error, 'invalid_grant');
    await refusedInTime(access_token);
    await untilLoggedLast('code_reused');
  });

  it('goes only to a listed redirect, on any port if that is loopback', async () => {
    for (const [change, cause] of [
      [{ redirect_uri: 'https://other.test/callback' }, /has not listed/],
      [{ redirect_uri: 'http://localhost/callback/more' }, /has not listed/],
      [{ code_challenge_method: 'plain' }, /S256/],
      [{ code_challenge: '' }, /S256/],
      [{ response_type: 'token' }, /must be code/],
      [{ resource: `${cluster.base}/t/school/mcp` }, /resource is not/],
    ]) {
      const response = await client.consent(bearer, change);
      assert.deepEqual([response.status, response.headers.get('location')], [400, null]);
      assert.match(await response.text(), cause);
    }
    const { headers } = await client.consent(` ${bearer}\r\n`, {
      redirect_uri: 'http://localhost:4711/callback',
      resource: `${cluster.mcp}/`,
    });
    assert.match(headers.get('location'), /^http:\/\/localhost:4711\/callback\?code=/);
  });

  it('is not given for a form from another site, and no sign-in leads to one', async () => {
    const Cookie = await sessionCookie(cluster.base, bearer);
    const shown = await fetch(client.authorizeUrl(), { headers: { Cookie } });
    const [, user] = /name="user" value="(.*?)"/.exec(await shown.text());
    const allow = (Origin) => postForm(client.authorizeUrl(), { choice: 'allow', user }, { Cookie, Origin });
    assert.deepEqual(
      [(await allow('https://other.test')).status, (await allow(cluster.base)).status],
      [403, 303],
    );
    for (const then of ['//other.test', '/\\other.test', 'https://other.test', '/a\r\nSet-Cookie: a=b']) {
      const response = await postForm(`${cluster.base}/oauth/sign-in?${new URLSearchParams({ then })}`, {
        token: bearer,
      });
      assert.equal(response.headers.get('location'), '/console');
    }
  });

  it('needs the secret of a client that has one', async () => {
    const confidential = await OAuthClient.register(cluster.base, { token_endpoint_auth_method: undefined });
    const fields = await confidential.code(bearer);
    assert.equal((await confidential.post('token', fields)).status, 401);
    const Authorization = `Basic ${btoa(`${confidential.id}:${confidential.secret}`)}`;
    const { refresh_token } = await confidential.post('token', fields, { Authorization });
    const refresh = { grant_type: 'refresh_token', refresh_token, client_secret: confidential.secret };
    assert.equal((await confidential.post('token', refresh)).status, 200);
  });
});

describe('a refresh token', () => {
  it('has one successor for five refreshes at once, and its reuse long after ends the family', async () => {
    const { refresh_token } = await client.signIn(bearer);
    const refreshed = await Promise.all(Array.from({ length: 5 }, () => client.refresh(refresh_token)));
    assert.equal(new Set(refreshed.map((tokens) => tokens.refresh_token)).size, 1);
    assert.notEqual(refreshed[0].refresh_token, refresh_token);
    for (const { access_token } of refreshed) assert.deepEqual(await statuses(access_token), WORKS);

    await cluster.sql('UPDATE auth_grants SET refreshed_at_ms = refreshed_at_ms - 31000');
    assert.equal((await client.refresh(refresh_token)).error, 'invalid_grant');
    assert.equal((await client.refresh(refreshed[0].refresh_token)).error, 'invalid_grant');
    await refusedInTime(refreshed[0].access_token);
    await untilLoggedLast('refresh_token_reused');
  });

  it('is nowhere in the database, nor is any other secret', async () => {
    const confidential = await OAuthClient.register(cluster.base, {
      token_endpoint_auth_method: 'client_secret_post',
    });
    const [fields, cookie] = [await client.code(bearer), await sessionCookie(cluster.base, bearer)];
    const { refresh_token } = await client.post('token', fields);
    const everything = await cluster.sql("SELECT schema_to_xml('public', true, false, '')");
    assert.ok(everything.includes(confidential.id));
    const secrets = [
      bearer,
      fields.code,
      cookie.split('=')[1],
      confidential.secret,
      cluster.read('provider.secret'),
    ];
    for (const secret of [...secrets, ...refresh_token.split('.')])
      assert.ok(!everything.includes(secret), secret);
  });
});
