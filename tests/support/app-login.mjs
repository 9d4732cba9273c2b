// A tenant whose app signs its users in, with the test in the app's place.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { dial } from './link.mjs';
import { inSeconds, jwt, SECRET } from './page-token.mjs';
import { Browser } from './team.mjs';

export const LOGIN_URL = 'https://app.test/login?product=notes';

export const loginLines = (keys = [SECRET]) =>
  `origins = ["loopback"]\nlogin_url = "${LOGIN_URL}"\npage_tokens = { keys = ${JSON.stringify(keys)} }\n`;

/** Allows the tenant's client, and returns the challenge that the browser takes to the app. */
export async function challengeOf(tenant, browser) {
  const { url } = await browser.open(tenant.client.authorizeUrl(), { choice: 'provider' });
  assert.ok(url.href.startsWith(`${LOGIN_URL}&challenge=`), url.href);
  return url.searchParams.get('challenge');
}

/** Where the app sends the browser back to. */
export function answerUrl(tenant, claims, signer) {
  const aud = `${tenant.base}/oauth/login`;
  return `${aud}?token=${jwt(tenant, { aud, exp: inSeconds(120), ...claims }, signer)}`;
}

/** The client's tokens with the user's `id`, or else the page that ended it. */
export async function signInAtApp(tenant, claims, { browser = new Browser(), signer } = {}) {
  const nonce = await challengeOf(tenant, browser);
  return tenant.redeem(await browser.open(answerUrl(tenant, { nonce, ...claims }, signer)));
}

/** A page by hand. Its `refusal` is why the relay closed the socket, if it did so instead of a welcome. */
export async function pageWith(tenant, pageToken) {
  const page = await dial(`${tenant.base.replace('http', 'ws')}/page`);
  page.send({ hello: { pageToken, visit: { id: 'visit' } } });
  page.refusal = (await Promise.race([once(page.socket, 'message'), page.closed])).reason;
  return page;
}
