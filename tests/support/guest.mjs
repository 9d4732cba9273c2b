// Joining by an invite's link with only a name: in a browser, and by plain HTTP as a browser would.

import assert from 'node:assert/strict';
import { connect, connectWithOAuth } from './client.mjs';
import { memoryProvider } from './sign-in.mjs';

const CALLBACK = 'http://localhost/callback';

export const heading = (page, name) => page.getByRole('heading', { level: 1, name }).waitFor();

/** Stops once Join is pressed. With no name, the browser is signed in already. */
export async function askInBrowser(page, link, name) {
  await page.goto(link);
  if (name !== undefined) await page.getByLabel('Your name').fill(name);
  await page.getByRole('button', { name: 'Join', exact: true }).click();
}

/** Resolves at "You are in". `page` needs a browser context of its own to be a guest of its own. */
export async function joinInBrowser(page, link, name) {
  await askInBrowser(page, link, name);
  await heading(page, 'You are in');
}

/** Resolves to an `HttpGuest` at "You are in", or rejects with the page's sentence. */
export function joinByHttp(link, name) {
  return new HttpGuest(link).join(link, name);
}

/** A browser without the browser: it keeps cookies, and follows the relay's redirects and refreshes. */
export class HttpGuest {
  #cookies = new Map();

  constructor(link) {
    this.base = link.slice(0, link.lastIndexOf('/i#'));
    this.mcp = `${this.base}/mcp`;
  }

  /** The Cookie header. */
  get cookie() {
    return [...this.#cookies.values()].join('; ');
  }

  /** Sets `page` to the page's id. */
  async join(link, name = '') {
    await this.#visit('/i');
    await this.#visit('/i', { link });
    const { url } = await this.#visit('/i', { link, name, choice: 'join' });
    this.page = url.searchParams.get('page');
    return this;
  }

  /** A new bearer token. */
  async token() {
    const { html } = await this.#visit('/i', { choice: 'token', page: this.page });
    return /tw_\w{52}/.exec(html)[0];
  }

  /** An official client, through registration and the consent page. */
  connectWithOAuth(revision = '2026-07-28') {
    return connectWithOAuth(this.mcp, { authProvider: memoryProvider(CALLBACK) }, revision, async (url) => {
      const { html } = await this.#visit(url);
      assert.match(html, /You are a guest/);
      return (await this.#visit(url, { choice: 'allow', user: /guest_\w+/.exec(html)[0] })).url;
    });
  }

  async #visit(route, fields) {
    const { origin } = new URL(this.base);
    let url = new URL(route.startsWith('/') ? this.base + route : route);
    while (url.origin === origin) {
      const response = await fetch(url, {
        redirect: 'manual',
        headers: { Cookie: this.cookie, Origin: origin },
        ...(fields && { method: 'POST', body: new URLSearchParams(fields) }),
      });
      for (const line of response.headers.getSetCookie())
        this.#cookies.set(line.split('=')[0], line.split(';')[0]);
      const html = await response.text();
      if (response.status >= 400)
        throw new Error(`${response.status}: ${/role="alert">([^<]*)/.exec(html)?.[1] ?? html}`);
      const next = response.headers.get('location') ?? response.headers.get('refresh')?.split('url=')[1];
      if (!next) return { url, html };
      url = new URL(next, url);
      if (response.status !== 307) fields = undefined;
    }
    return { url };
  }
}

/** An official client of a new guest who has joined by `link`. */
export async function guestClient(link, name, revision) {
  const guest = await joinByHttp(link, name);
  return connect(guest.mcp, await guest.token(), revision);
}
