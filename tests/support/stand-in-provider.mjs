// An OpenID provider that a test scripts, for the ways in which real ones differ and fail.

import { generateKeyPairSync, randomUUID, sign } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const KEYS = generateKeyPairSync('rsa', { modulusLength: 2048 });
const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

export class StandInProvider {
  /** How far the relay's clock is ahead. */
  static aheadMs = 0;
  /** Each account's claims, by subject. One that is deleted is disabled. */
  accounts = new Map();
  /** The subject who is signed in here. */
  present;
  /** The query of each authorization request. */
  asked = [];
  refreshes = 0;
  /** By endpoint, what changes its answer: to another object, or to a status. */
  bend = {};
  #grants = new Map();

  /** `path` ends the issuer, by which the relay knows Google. */
  static async start(path = '') {
    const provider = new StandInProvider();
    provider.server = createServer((request, response) => provider.#answer(request, response));
    await once(provider.server.listen(0, '127.0.0.1'), 'listening');
    provider.issuer = `http://127.0.0.1:${provider.server.address().port}${path}`;
    return provider;
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  /** A tenant's line for it. `rules` says whom it lets in. */
  line(rules = 'domains = []') {
    return `provider = { issuer = "${this.issuer}", client_id = "relay", client_secret = "a secret", ${rules} }`;
  }

  sign(claims, { key = KEYS.privateKey, alg = 'RS256' } = {}) {
    const iat = Math.floor((Date.now() + StandInProvider.aheadMs) / 1000);
    const all = { iss: this.issuer, aud: 'relay', iat, exp: iat + 300, ...claims };
    const signed = `${encode({ alg, kid: 'one' })}.${encode(all)}`;
    return `${signed}.${sign('sha256', Buffer.from(signed), key).toString('base64url')}`;
  }

  #bent(name, answer, ...more) {
    return this.bend[name] ? this.bend[name](answer, ...more) : answer;
  }

  #keep(grant) {
    const secret = randomUUID();
    this.#grants.set(secret, grant);
    return secret;
  }

  /** A code and a refresh token each work once. */
  #tokens(form) {
    const secret = form.get('code') ?? form.get('refresh_token');
    const { sub, nonce, isOffline } = this.#grants.get(secret) ?? {};
    this.#grants.delete(secret);
    this.refreshes += Number(form.has('refresh_token'));
    if (!this.accounts.has(sub)) return { error: 'invalid_grant' };
    return {
      token_type: 'Bearer',
      access_token: this.#keep({ sub }),
      id_token: this.sign(this.#bent('idToken', { ...this.accounts.get(sub), nonce })),
      refresh_token: isOffline ? this.#keep({ sub, isOffline }) : undefined,
    };
  }

  async #answer(request, response) {
    const { pathname, searchParams } = new URL(request.url, this.issuer);
    const [endpoint, query] = [pathname.split('/').at(-1), Object.fromEntries(searchParams)];
    const form = new URLSearchParams(await text(request));
    if (endpoint === 'authorize') {
      this.asked.push(query);
      const isOffline = query.scope.includes('offline_access') || query.access_type === 'offline';
      const code = this.#keep({ sub: this.present, nonce: query.nonce, isOffline });
      const answer = new URLSearchParams({ state: query.state, ...this.#bent(endpoint, { code }, query) });
      return response.writeHead(303, { Location: `${query.redirect_uri}?${answer}` }).end();
    }
    const answers = {
      'openid-configuration': () => ({
        issuer: this.issuer,
        authorization_endpoint: `${this.issuer}/authorize`,
        token_endpoint: `${this.issuer}/token`,
        userinfo_endpoint: `${this.issuer}/userinfo`,
        jwks_uri: `${this.issuer}/keys`,
        ...this.metadata,
      }),
      keys: () => ({ keys: [{ kty: 'new' }, { ...KEYS.publicKey.export({ format: 'jwk' }), kid: 'one' }] }),
      token: () => this.#tokens(form),
      userinfo: () => this.accounts.get(this.#grants.get(request.headers.authorization.slice(7)).sub),
    };
    const answer = this.down ? 503 : this.#bent(endpoint, answers[endpoint]());
    if (typeof answer === 'number') return response.writeHead(answer).end();
    response.writeHead(answer.error ? 400 : 200).end(JSON.stringify(answer));
  }
}
