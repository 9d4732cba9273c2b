// Sign-in through `login_url`: which JWTs the relay takes, and whom they name.

import assert from 'node:assert/strict';
import { generateKeyPairSync, sign } from 'node:crypto';
import { before, describe, it } from 'node:test';
import { answerUrl, challengeOf, loginLines, pageWith, signInAtApp } from '../support/app-login.mjs';
import { connect } from '../support/client.mjs';
import { hmac, inSeconds, jwt, SECRET } from '../support/page-token.mjs';
import { statusOf, untilStatus } from '../support/sign-in.mjs';
import { Browser, Sqlite, useTeam } from '../support/team.mjs';
import { until } from '../support/wait.mjs';

const DAY_MS = 86_400_000;

function keyPair(alg, digest, ...kind) {
  const { publicKey, privateKey } = generateKeyPairSync(...kind);
  return {
    alg,
    key: publicKey.export({ type: 'spki', format: 'pem' }),
    sign: (text) => sign(digest, Buffer.from(text), { key: privateKey, dsaEncoding: 'ieee-p1363' }),
  };
}

const SIGNERS = [
  { ...hmac(SECRET), key: SECRET },
  keyPair('ES256', 'sha256', 'ec', { namedCurve: 'P-256' }),
  keyPair('EdDSA', null, 'ed25519'),
  keyPair('RS256', 'sha256', 'rsa', { modulusLength: 2048 }),
];

const linkOf = ({ html, url }) => new URL(/<a [^>]*href="(.*?)"/.exec(html)[1].replaceAll('&amp;', '&'), url);

function assertRefused(page, cause, status = 400) {
  assert.equal(page.status, status);
  assert.match(page.html, cause);
  assert.match(linkOf(page).pathname, /\/oauth\/(authorize|sign-in)$/);
}

describe("sign-in through the app's own login", () => {
  const team = useTeam(Sqlite);
  let tenant;
  before(async () => {
    const members = `members = [{ id = "desk", subject = "u-7" }, { id = "by-id", name = "Listed" },
      { id = "root", admin = true }, { id = "rising" },
      { id = "admin-1", subject = "u-1", admin = true }, { id = "admin-2", subject = "u-2", admin = true }]`;
    tenant = await team.tenant('notes', () => loginLines(SIGNERS.map(({ key }) => key)) + members);
  });

  /** The page at `route`, once the app has signed `sub` in to this browser. */
  async function visitAs(browser, sub, route) {
    const { url } = await browser.open(`${tenant.base}/oauth/sign-in?then=${route}`, { choice: 'provider' });
    return browser.open(answerUrl(tenant, { nonce: url.searchParams.get('challenge'), sub }));
  }

  it('takes a login token under each kind of key, and never as a page token, nor the reverse', async () => {
    const login = `${tenant.base}/oauth/login`;
    for (const signer of SIGNERS) {
      const browser = new Browser();
      const nonce = await challengeOf(tenant, browser);
      const answer = (aud) => answerUrl(tenant, { nonce, aud, typ: 'login', challenge: nonce }, signer);
      for (const aud of [tenant.base, `${tenant.base}/`, [tenant.base, login], [login, tenant.base]])
        assertRefused(await browser.open(answer(aud)), /its aud must be \S+\/oauth\/login, and nothing else/);
      const { refusal } = await pageWith(tenant, new URL(answer(login)).searchParams.get('token'));
      assert.match(refusal, /needs the tenant's URL as its aud/);
      assert.equal((await tenant.redeem(await browser.open(answer([login])))).id, 'member-1');
    }
  });

  it('names what is wrong with a token, and links to where the sign-in began', async () => {
    const [browser, other] = [new Browser(), await team.tenant('other', () => loginLines())];
    const nonce = await challengeOf(tenant, browser);
    const unsigned = { alg: 'none', sign: () => Buffer.alloc(0) };
    let page;
    for (const [claims, signer, cause] of [
      [{}, hmac(`another ${SECRET}`), /not signed by one of the tenant/],
      [{}, hmac(SIGNERS[1].key), /not signed by one of the tenant/],
      [{}, unsigned, /not a signed JWT/],
      [{ exp: inSeconds(-1) }, undefined, /has expired/],
      [{ aud: `${other.base}/oauth/login` }, undefined, /its aud must be/],
      [{ nonce: await challengeOf(other, new Browser()) }, undefined, /not a challenge that this tenant/],
      [{ nonce: 'made up' }, undefined, /not a challenge that this tenant/],
    ]) {
      page = await browser.open(answerUrl(tenant, { nonce, ...claims }, signer));
      assertRefused(page, cause);
    }
    assertRefused(await new Browser().open(`${tenant.base}/oauth/login`), /is missing/);

    const { url } = await browser.open(linkOf(page), { choice: 'provider' });
    const again = await browser.open(answerUrl(tenant, { nonce: url.searchParams.get('challenge') }));
    assert.equal((await tenant.redeem(again)).id, 'member-1');
  });

  it('takes each challenge once, even from a browser that kept its cookie', async () => {
    const [browser, copy] = [new Browser(), new Browser()];
    const nonce = await challengeOf(tenant, browser);
    copy.cookies = new Map(browser.cookies);
    const pages = await Promise.all([browser, copy].map((it) => it.open(answerUrl(tenant, { nonce }))));
    assert.equal(pages.filter(({ code }) => code).length, 1);
    assertRefused(
      pages.find(({ code }) => !code),
      /was used before/,
    );
  });

  it("gives nothing to someone who takes their challenge to another person's browser", async () => {
    const [lurer, victim] = [new Browser(), new Browser()];
    const answer = answerUrl(tenant, { nonce: await challengeOf(tenant, lurer), sub: 'victim' });
    assertRefused(await victim.open(answer), /began in another browser/);
    assert.equal(victim.cookies.size, 0);
    assertRefused(await lurer.open(answer), /was used before/);
  });

  it('asks the app at each consent, so the next user of a browser is never the last one', async () => {
    const browser = new Browser();
    assert.equal((await signInAtApp(tenant, { sub: 'first' }, { browser })).id, 'first');
    const { code, html } = await browser.open(tenant.client.authorizeUrl(), {
      choice: 'allow',
      user: 'first',
    });
    assert.deepEqual([code, /Allow as/.test(html)], [null, false]);
    assert.equal((await signInAtApp(tenant, { sub: 'second' }, { browser })).id, 'second');
    assert.doesNotMatch(await tenant.print('token', 'list'), /first +browser/);
  });

  it('names the member whom a page token names, whichever comes first', async () => {
    for (const [sub, id, isPageFirst] of [
      ['Page First', 'Page First', true],
      ['auth0|login/first', 'auth0|login/first', false],
      ['u-7', 'desk', true],
      ['by-id', 'by-id', false],
    ]) {
      const open = () => pageWith(tenant, jwt(tenant, { sub }));
      const early = isPageFirst && (await open());
      const tokens = await signInAtApp(tenant, { sub, name: 'Listed' });
      assert.equal(tokens.id, id);
      const page = early || (await open());
      const client = await connect(tenant.mcp, tokens.access_token);
      const pairing = client.tool('pair_page');
      const [{ id: requestId }] = await until('a request', async () => (await page.next('roster')).requests);
      page.send({ consent: { grants: [{ userId: id, role: 'ROLE_OBSERVER', requestId }] } });
      assert.equal((await pairing).outcome, 'ok');
      await client.sdk.close();
      page.socket.close();
    }
  });

  it("takes an administrator's subject for a login, and their id only for a page token", async () => {
    assert.equal((await visitAs(new Browser(), 'u-1', '/console')).status, 200);
    for (const sub of ['root', 'admin-1', 'desk']) {
      assertRefused(await signInAtApp(tenant, { sub }), /not listed with it as their subject/, 403);
      const page = await pageWith(tenant, jwt(tenant, { sub }));
      assert.equal(page.refusal, undefined);
      page.socket.close();
    }
  });

  it("gives no console to someone who signed in by a member's id before that member was promoted", async () => {
    const browser = new Browser();
    assert.equal((await visitAs(browser, 'rising', '/console')).status, 403);
    await tenant.print('member', 'edit', 'rising', '--admin');
    assert.match((await browser.open(`${tenant.base}/console`)).url.pathname, /sign-in$/);
  });

  it('takes a form only from the person whom its page named, and shows nobody else what was typed', async () => {
    const [browser, origins] = [new Browser(), `${tenant.base}/console/origins`];
    const pair = await visitAs(browser, 'u-1', '/pair');
    assert.match(pair.html, /You will join as <strong><bdi>admin-1<.*Ask to join/s);
    const form = { ...(await browser.open(origins)).hidden, origin: 'https://typed.test' };
    await browser.open(`${tenant.base}/oauth/sign-out`, {}, { follow: false });
    await browser.open(origins, form);
    assert.doesNotMatch((await visitAs(browser, 'u-2', '/console/origins')).html, /typed\.test/);
    for (const { status, html } of [
      await browser.open(origins, form),
      await browser.open(pair.url, { ...pair.hidden, code: 'AAAAA-AAAAA' }),
    ]) {
      assert.equal(status, 409);
      assert.match(html, /Someone else has signed in/);
      assert.doesNotMatch(html, /typed\.test/);
    }
  });

  it('refuses someone who was removed', async () => {
    const tokens = await signInAtApp(tenant, { sub: 'leaver' });
    await tenant.print('member', 'remove', 'leaver');
    await untilStatus(tenant.mcp, tokens.access_token, 401);
    assertRefused(await signInAtApp(tenant, { sub: 'leaver' }), /This account was removed/, 403);
  });

  it('signs in to /pair with no click, and to the console or after a sign-out with one', async () => {
    const browser = new Browser();
    const back = ({ url }) =>
      browser.open(
        answerUrl(tenant, { nonce: url.searchParams.get('challenge'), sub: 'boss', name: 'Boss' }),
      );
    const pair = await back(await browser.open(`${tenant.base}/oauth/sign-in?then=/pair`));
    assert.match(pair.html, /Signed in as <strong><bdi>Boss/);
    await tenant.print('member', 'edit', 'boss', '--admin');
    for (const then of ['/pair', '/console']) {
      await browser.open(`${tenant.base}/oauth/sign-out`, {}, { follow: false });
      const asked = await browser.open(`${tenant.base}/oauth/sign-in?then=${then}`);
      assert.match(asked.html, /Use a token instead/);
      const { status, url } = await back(await browser.open(asked.url, { choice: 'provider' }));
      assert.deepEqual([status, url.href], [200, tenant.base + then]);
    }
  });

  it('refuses a tenant that cannot work, and says why', async () => {
    const keys = `page_tokens = { keys = ["${SECRET}"] }\n`;
    for (const [lines, cause] of [
      [loginLines() + tenant.provider.line('everyone = true'), /a `provider` or a `login_url`, not both/],
      ['login_url = "https://app.test/login"', /needs a key in `page_tokens.keys`/],
      [`${keys}login_url = "http://app.test/login"`, /is an https URL/],
      [`${keys}login_url = "/login"`, /is an https URL/],
      [`${keys}login_url = "https://app.test/#/login"`, /no # part/],
      [`${keys}login_url = "https://app.test/?challenge=1"`, /which the relay adds/],
      [`instructions = "${'é'.repeat(2001)}"`, /has 2001 characters, and the limit is 2000/],
    ]) {
      const { status, stderr } = await tenant.apply(lines);
      assert.equal(status, 1);
      assert.match(stderr, cause);
    }
  });

  it('ends a challenge and a browser within minutes, and keeps a client for weeks', async () => {
    const browser = new Browser();
    const tokens = await signInAtApp(tenant, { sub: 'daily' }, { browser });
    const nonce = await challengeOf(tenant, browser);
    await team.restart({ aheadMs: 16 * 60_000 });
    const late = answerUrl(tenant, { nonce, exp: inSeconds(18 * 60) });
    assertRefused(await browser.open(late), /began over 10 minutes ago/);
    assert.doesNotMatch((await browser.open(`${tenant.base}/pair`)).html, /Signed in as/);

    await team.restart({ aheadMs: 29 * DAY_MS });
    assert.equal(await tenant.refresh(tokens), undefined);
    assert.notEqual(await statusOf(tenant.mcp, tokens.access_token), 401);
  });
});
