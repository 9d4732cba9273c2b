// Signing in at providers as they differ and fail, and how long their word holds.

import assert from 'node:assert/strict';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { before, describe, it } from 'node:test';
import { postForm, statusOf, untilStatus } from '../support/sign-in.mjs';
import { Browser, Postgres, Sqlite, useTeam, verified } from '../support/team.mjs';
import { until } from '../support/wait.mjs';

const DAY_MS = 86_400_000;
const OFFLINE = { scopes_supported: ['openid', 'offline_access'] };
const OTHER_KEY = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;

describe('signing in', () => {
  const team = useTeam(Sqlite);
  let tenant, provider;
  before(async () => {
    const lines = (it) =>
      `${it.line('domains = ["a.test"]')}\nmembers = [{ id = "listed", email = "listed@b.test" }]`;
    ({ provider } = tenant = await team.tenant('quirks', lines));
  });
  const someone = (more) => ((name) => verified(name, `${name}@a.test`, more))(randomUUID());

  function signIn(claims, bend = {}, browser = undefined) {
    provider.bend = bend;
    return tenant.signIn(claims, browser).finally(() => (provider.bend = {}));
  }

  it("takes Entra's word for an email, by the list and by the domain", async () => {
    const bend = {
      token: (answer) => ({ ...answer, expires_in: '3599' }),
      userinfo: ({ sub, email }) => ({ sub, email }),
    };
    const entra = (sub, email, xms_edov) => signIn({ sub, email, xms_edov }, bend);
    assert.equal((await entra('e0', 'listed@b.test', false)).status, 403);
    assert.equal((await entra('e0', 'e0@a.test', undefined)).status, 403);
    assert.equal((await entra('e1', 'listed@b.test', true)).id, 'listed');
    assert.equal((await entra('e2', 'e2@a.test', '1')).id, 'e2');
  });

  it('says what to use in place of an issuer that is shared', async () => {
    const shared = { 'openid-configuration': (it) => ({ ...it, issuer: `${it.issuer}/{tenantid}/v2.0` }) };
    const { status, html } = await signIn(someone(), shared);
    assert.deepEqual([status, html.includes('TENANT_ID/v2.0')], [400, true]);
    const issuer = 'https://login.microsoftonline.com/organizations/v2.0';
    const { stderr } = await tenant.apply(`provider = { issuer = "${issuer}", client_id = "a" }`);
    assert.match(stderr, /TENANT_ID\/v2.0/);
  });

  it('lets nothing that it does not use veto a good ID token', async () => {
    const odd = {
      address: 'A street',
      locale: ['en'],
      updated_at: 'today',
      picture: {},
      amr: 'pwd',
      name: 7,
    };
    for (const [claims, bend] of [
      [someone(odd)],
      [someone(), { userinfo: () => 429 }],
      [someone(), { userinfo: () => 500 }],
      [someone(), { userinfo: () => 'no object' }],
      [someone(), { userinfo: ({ sub, email }) => ({ sub, email: email.toUpperCase() }) }],
      [someone(), { userinfo: ({ sub }) => ({ sub, email: null, email_verified: null }) }],
    ])
      assert.equal((await signIn(claims, bend)).id, claims.sub, String(bend?.userinfo));
  });

  it('ends no membership for what the provider held back', async () => {
    const [claims, idToken] = [someone(), ({ sub, nonce }) => ({ sub, nonce })];
    const tokens = await signIn(claims, { idToken });
    assert.match((await signIn(claims, { idToken, userinfo: () => 429 })).html, /held back/);
    assert.equal(await statusOf(tenant.mcp, tokens.access_token), 200);
  });

  it('refuses what the provider did not say, or not for this sign-in', async () => {
    const changed = (change) => ({ idToken: (claims) => ({ ...claims, ...change }) });
    const signedBy = (options) => ({
      token: (it) => {
        const claims = JSON.parse(Buffer.from(it.id_token.split('.')[1], 'base64url'));
        return { ...it, id_token: provider.sign(claims, options) };
      },
    });
    for (const bend of [
      ...[{ nonce: 'other' }, { nonce: undefined }, { aud: 'other' }, { aud: undefined }].map(changed),
      ...[{ iss: 'https://other.test' }, { iss: undefined }, { exp: 1 }, { exp: undefined }].map(changed),
      ...[{ key: OTHER_KEY }, { alg: 'none' }, { alg: 'HS256' }].map(signedBy),
      { token: (it) => ({ ...it, id_token: undefined }) },
      { userinfo: (it) => ({ ...it, sub: 'other' }) },
      { 'openid-configuration': (it) => ({ ...it, issuer: 'https://other.test' }) },
    ])
      assert.equal((await signIn(someone(), bend)).status, 502);
    const otherEmail = { userinfo: ({ sub }) => ({ sub, email: 'unproved@a.test' }) };
    assert.equal((await signIn(someone(), otherEmail)).status, 403);
  });

  it('goes on without a refresh token where the provider will not give one', async (test) => {
    provider.metadata = OFFLINE;
    test.after(() => delete provider.metadata);
    const authorize = (answer, { scope }) => (/offline/.test(scope) ? { error: 'invalid_scope' } : answer);
    assert.equal((await signIn(someone(), { authorize })).status, 200);
    assert.deepEqual(
      provider.asked.slice(-2).map(({ scope }) => scope),
      ['openid email profile offline_access', 'openid email profile'],
    );
  });

  it('asks the provider at each consent, and has it ask who is there after a switch or a sign-out', async () => {
    const [browser, first, second] = [new Browser(), someone(), someone()];
    await signIn(first, {}, browser);
    for (const fields of [undefined, { choice: 'allow', user: first.sub }]) {
      const { code, html } = await browser.open(tenant.client.authorizeUrl(), fields);
      assert.deepEqual([code, /Allow as/.test(html)], [null, false]);
    }
    const prompt = async () => {
      assert.equal((await signIn(second, {}, browser)).id, second.sub);
      return provider.asked.at(-1).prompt;
    };
    assert.equal(await prompt(), undefined);
    await browser.open(tenant.client.authorizeUrl(), { choice: 'switch' });
    assert.deepEqual([await prompt(), await prompt()], ['login', undefined]);
    await browser.open(tenant.client.authorizeUrl(), { choice: 'other' });
    assert.deepEqual([provider.asked.at(-1).prompt, await prompt()], ['login', undefined]);
    await browser.open(`${tenant.base}/oauth/sign-out`, {});
    assert.equal(await prompt(), 'login');
  });

  it('asks Google in its own words', async () => {
    const google = await team.tenant('google', (it) => it.line('everyone = true'), '/accounts.google.com');
    const browser = new Browser();
    await browser.open(`${google.base}/oauth/sign-out`, {});
    await google.signIn({ sub: '1' }, browser);
    const { prompt, access_type } = google.provider.asked.at(-1);
    assert.deepEqual([prompt, access_type], ['select_account consent', 'offline']);
  });

  it('allows as nobody but the person whom the button named', async () => {
    const [browser, url] = [new Browser(), tenant.client.authorizeUrl()];
    const become = async (user) => {
      const token = await tenant.print('token', 'create', '--user', user);
      await browser.open(`${tenant.base}/oauth/sign-in`, { choice: 'token', token });
    };
    await become('first');
    const shown = await browser.open(url);
    await become('second');
    const again = await browser.open(url, { ...shown.hidden, choice: 'allow' });
    assert.equal(again.code, null);
    assert.match(again.html, /Someone else has signed in.*Allow as <bdi>second/);
    const unnamed = await browser.open(url, { choice: 'allow' });
    assert.equal(unnamed.code, null);
    assert.match(unnamed.html, /did not say who is allowing/);
    assert.equal(
      (await tenant.redeem(await browser.open(url, { ...again.hidden, choice: 'allow' }))).id,
      'second',
    );
  });

  it('keeps the sign-ins of several tabs apart, and their cookies within what a proxy takes', async () => {
    const [browser, claims, tabs] = [new Browser(), someone(), []];
    provider.accounts.set((provider.present = claims.sub), claims);
    for (let count = 0; count < 20; count++) {
      const { url } = await browser.open(
        tenant.client.authorizeUrl(),
        { choice: 'provider' },
        { follow: false },
      );
      tabs.push({ url, verifier: tenant.client.verifier });
    }
    assert.ok([...browser.cookies.values()].join('; ').length < 7_000);
    for (const { url, verifier } of tabs.slice(-5))
      assert.equal((await tenant.redeem(await browser.open(url), verifier)).id, claims.sub);
    assert.equal((await browser.open(tabs.at(-1).url)).status, 400, 'each works once');
  });
});

for (const Store of [Sqlite, Postgres]) {
  describe(`the provider's word, on ${Store.name}`, () => {
    const team = useTeam(Store);

    it('ends sign-ins by a logout token, and by nothing that only looks like one', async () => {
      const tenant = await team.tenant('logout', (it) => it.line('everyone = true'));
      const events = { 'http://schemas.openid.net/event/backchannel-logout': {} };
      const token = (claims, options) =>
        tenant.provider.sign({ events, jti: randomUUID(), ...claims }, options);
      const send = async (logout_token) =>
        (await postForm(`${tenant.base}/oauth/backchannel-logout`, { logout_token })).status;
      const browser = new Browser();
      const [laptop, phone, other] = [
        await tenant.signIn({ sub: 'a', sid: 'laptop' }, browser),
        await tenant.signIn({ sub: 'a', sid: 'phone' }),
        await tenant.signIn({ sub: 'b', sid: 'other' }),
      ];
      const bad = [
        { events: undefined },
        { nonce: 'n' },
        { aud: 'other' },
        { iat: 1 },
        { exp: 1 },
        { sub: undefined },
      ];
      for (const claims of bad)
        assert.equal(await send(token({ sub: 'a', ...claims })), 400, Object.keys(claims)[0]);
      assert.deepEqual([await send(token({ sub: 'a' }, { key: OTHER_KEY })), await send('')], [400, 400]);
      assert.equal(await statusOf(tenant.mcp, laptop.access_token), 200);

      assert.equal(await send(token({ sid: 'laptop' })), 200);
      await untilStatus(tenant.mcp, laptop.access_token, 401);
      assert.match((await browser.open(`${tenant.base}/pair`)).url.pathname, /sign-in$/);
      assert.equal(await tenant.refresh(phone), undefined);
      const everywhere = token({ sub: 'a' });
      assert.equal(await send(everywhere), 200);
      assert.equal(await tenant.refresh(phone), 'invalid_grant');

      const later = await tenant.signIn({ sub: 'a' });
      assert.equal(await send(everywhere), 200);
      assert.deepEqual([await tenant.refresh(later), await tenant.refresh(other)], [undefined, undefined]);
    });

    it('is asked for again daily, and holds for a week where it cannot be', async () => {
      const rules = 'groups = ["staff"]';
      const [asking, mute, patient, failing] = await Promise.all([
        team.tenant('asking', (it) => it.line(rules)),
        team.tenant('mute', (it) => `${it.line(rules)}\nmembers = [{ id = "listed", subject = "listed" }]`),
        team.tenant('patient', (it) => it.line(`${rules}, sign_in_days = 30`)),
        team.tenant('failing', (it) => it.line(rules)),
      ]);
      asking.provider.metadata = failing.provider.metadata = OFFLINE;
      const staff = (tenant, sub) => tenant.signIn({ sub, groups: ['staff'] });
      const [stays, leaves, disabled, brief, listed, longer, unheard] = [
        await staff(asking, 'stays'),
        await staff(asking, 'leaves'),
        await staff(asking, 'disabled'),
        await staff(mute, 'brief'),
        await staff(mute, 'listed'),
        await staff(patient, 'longer'),
        await staff(failing, 'unheard'),
      ];
      await staff(asking, 'idle');
      assert.deepEqual([await asking.refresh(stays), asking.provider.refreshes], [undefined, 0]);
      for (const sub of ['leaves', 'idle']) asking.provider.accounts.set(sub, { sub });
      asking.provider.accounts.delete('disabled');
      failing.provider.down = true;

      // A new secret key too, to which the providers' refresh tokens must move.
      const [key, oldKey] = ['k'.repeat(32), 'a-test-key-that-protects-nothing-but-fixtures'];
      await team.restart({ aheadMs: DAY_MS, TABWIRE_SECRET_KEY: `${key},${oldKey}` });
      const together = await Promise.all([1, 2, 3].map(() => asking.refresh({ ...stays })));
      assert.deepEqual(together, [undefined, undefined, undefined]);
      assert.equal(await asking.refresh(stays), undefined);
      // A refresh does not wait for an answer that the relay's own round is already waiting for.
      for (const tokens of [leaves, disabled])
        await until('the refusal', async () => (await asking.refresh(tokens)) === 'invalid_grant');
      assert.deepEqual([await mute.refresh(brief), await failing.refresh(unheard)], [undefined, undefined]);
      await until('the idle one to lapse', async () => !(await asking.ids()).includes('idle'));
      assert.equal(asking.provider.refreshes, 4);

      await team.restart({ aheadMs: 7.1 * DAY_MS, TABWIRE_SECRET_KEY: key });
      assert.equal(await failing.refresh(unheard), 'temporarily_unavailable');
      assert.equal(await asking.refresh(stays), undefined);
      assert.equal(await mute.refresh(brief), 'invalid_grant');
      assert.deepEqual([await mute.refresh(listed), await patient.refresh(longer)], [undefined, undefined]);

      failing.provider.down = false;
      await team.restart({ aheadMs: 7.5 * DAY_MS });
      await until("the provider's word", async () => !(await failing.refresh(unheard)));
      assert.equal(await statusOf(failing.mcp, unheard.access_token), 200);
    });
  });
}
