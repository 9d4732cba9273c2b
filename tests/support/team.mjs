// `tabwire serve all` with tenants that sign in at stand-in providers, and browsers without the browser.

import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, before } from 'node:test';
import { clockAt, Hosted } from '../compatibility/support/hosted.mjs';
import { Postgres, Sqlite } from '../compatibility/support/stores.mjs';
import { tabwire } from './command.mjs';
import { freePort } from './ports.mjs';
import { OAuthClient, statusOf } from './sign-in.mjs';
import { StandInProvider } from './stand-in-provider.mjs';
import { until } from './wait.mjs';

export { Postgres, Sqlite };
export const verified = (sub, email, more) => ({ sub, email, email_verified: true, ...more });

/** Keeps cookies, and follows redirects until they lead to a client. */
export class Browser {
  cookies = new Map();

  async open(address, fields, { follow = true } = {}) {
    for (let url = new URL(address); ; fields = undefined) {
      const response = await fetch(url, {
        redirect: 'manual',
        headers: { Cookie: [...this.cookies.values()].join('; '), Origin: url.origin },
        ...(fields && { method: 'POST', body: new URLSearchParams(fields) }),
      });
      for (const line of response.headers.getSetCookie()) {
        if (/Max-Age=0/.test(line)) this.cookies.delete(line.split('=')[0]);
        else this.cookies.set(line.split('=')[0], line.split(';')[0]);
      }
      const [html, next] = [await response.text(), response.headers.get('location')];
      if (next) url = new URL(next, url);
      if (next && follow && url.hostname === '127.0.0.1') continue;
      const hidden = [...html.matchAll(/type="hidden" name="(\w+)" value="(.*?)"/g)];
      const code = next && url.searchParams.get('code');
      return {
        status: response.status,
        url,
        html,
        code,
        hidden: Object.fromEntries(hidden.map((it) => it.slice(1))),
      };
    }
  }
}

class Tenant {
  async apply(lines) {
    const file = join(this.team.store.home, `${this.name}.toml`);
    await writeFile(file, `[[tenant]]\nname = "${this.name}"\n${lines}`);
    return tabwire(['tenant', 'apply', file], this.team.env);
  }

  async declare(lines) {
    const { status, stdout, stderr } = await this.apply(lines);
    assert.equal(status, 0, stderr);
    return stderr + stdout;
  }

  run(...words) {
    return tabwire([...words, '--tenant', this.name], this.team.env);
  }

  print(...words) {
    return this.team.relay.print(...words, '--tenant', this.name);
  }

  async ids(...flags) {
    const [, ...rows] = (await this.print('member', 'list', ...flags)).split('\n');
    return rows.map((row) => row.split(' ')[0]);
  }

  /** The client's tokens with the user's `id`, or else the page that ended it. */
  async signIn(claims, browser = new Browser()) {
    this.provider.accounts.set((this.provider.present = claims.sub), claims);
    return this.redeem(await browser.open(this.client.authorizeUrl(), { choice: 'provider' }));
  }

  async redeem(page, verifier = this.client.verifier) {
    if (!page.code) return page;
    const fields = { grant_type: 'authorization_code', code: page.code, code_verifier: verifier };
    const tokens = await this.client.post('token', fields);
    return { ...tokens, id: JSON.parse(Buffer.from(tokens.access_token.split('.')[1], 'base64url')).sub };
  }

  /** Keeps `tokens` current, and returns the error if there is one. */
  async refresh(tokens) {
    const { error, ...next } = await this.client.refresh(tokens.refresh_token);
    if (!error) Object.assign(tokens, next);
    return error;
  }
}

/** One relay for the tests of the enclosing suite. */
export function useTeam(Store, env = {}) {
  const providers = [];
  const team = {
    async restart({ aheadMs = 0, ...more } = {}) {
      await team.relay?.stop();
      StandInProvider.aheadMs = aheadMs;
      team.env = { ...team.env, ...(aheadMs && (await clockAt(Date.now() + aheadMs))), ...more };
      team.relay = await Hosted.start(team.env);
    },

    /** `lines` takes the tenant's provider, and returns its part of the tenants file. */
    async tenant(name, lines = () => '', issuerPath) {
      const [provider, base] = [await StandInProvider.start(issuerPath), `${team.base}/t/${name}`];
      providers.push(provider);
      const tenant = Object.assign(new Tenant(), { team, name, provider, base, mcp: `${base}/mcp` });
      await tenant.declare(lines(provider));
      await until('the tenant', async () => (await statusOf(tenant.mcp, 'none')) === 401);
      return Object.assign(tenant, { client: await OAuthClient.register(base) });
    },
  };
  before(async () => {
    const port = await freePort();
    [team.store, team.base] = [await new Store().create(), `http://127.0.0.1:${port}`];
    team.env = { ...team.store.env, TABWIRE_PORT: port, TABWIRE_OUTBOUND_PRIVATE_CIDR: '127.0.0.1', ...env };
    await team.restart();
  });
  after(async () => {
    providers.forEach((provider) => provider.stop());
    await team.relay?.stop();
    await team.store.close();
  });
  return team;
}
