// Clients that publish a metadata document, or return to a scheme of their own.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { createServer as createProxy } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { run, temporaryFolder } from '../deploy/support/programs.mjs';
import { OAuthClient } from '../support/sign-in.mjs';
import { Sqlite, useTeam } from '../support/team.mjs';

const CURSOR = 'cursor://anysphere.cursor-mcp/oauth/callback';
/** Only the test's proxy knows this name. */
const HOST = 'client.invalid';

describe('a client', () => {
  const folder = temporaryFolder();
  const [key, cert] = ['key', 'cert'].map((name) => join(folder, name));
  const [env, documents, tunnels] = [{ TABWIRE_OUTBOUND_CA_FILE: cert }, {}, []];
  let site, proxy, token;

  before(async () => {
    const names = `subjectAltName=DNS:${HOST},IP:127.0.0.1`;
    const words = `req -x509 -newkey rsa:2048 -nodes -subj /CN=site -addext ${names} -addext basicConstraints=CA:FALSE`;
    await run('openssl', [...words.split(' '), '-keyout', key, '-out', cert]);
    site = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, ({ url }, response) => {
      const { status, headers, body } = documents[url];
      documents[url].fetches++;
      response.writeHead(status, headers).end(JSON.stringify(body));
    });
    proxy = createProxy().on('connect', ({ url }, socket) => {
      tunnels.push(url);
      socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(connect(site.address().port, '127.0.0.1').on('error', () => {})).pipe(socket);
    });
    await Promise.all([site, proxy].map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
    Object.assign(env, { HTTPS_PROXY: `http://localhost:${proxy.address().port}`, NO_PROXY: 'none.invalid' });
  });
  const team = useTeam(Sqlite, env);
  before(async () => (token = await team.relay.print('token', 'create', '--user', 'member')));
  after(() => {
    [site, proxy].forEach((server) => server.close().closeAllConnections());
    rmSync(folder, { recursive: true });
  });

  function publish(cacheControl, host = `127.0.0.1:${site.address().port}`) {
    const path = `/${crypto.randomUUID()}.json`;
    const client = Object.assign(new OAuthClient(), { base: team.base, id: `https://${host}${path}` });
    const body = { client_id: client.id, redirect_uris: [client.redirectUri] };
    documents[path] = { status: 200, headers: { 'Cache-Control': cacheControl }, body, fetches: 0 };
    return [client, documents[path]];
  }

  /** Shows the consent page, and allows. */
  async function statusOfSignIn(client) {
    const { status } = await fetch(client.authorizeUrl());
    return status === 200 ? (await client.signIn(token)).status : status;
  }

  it('has its document fetched as its headers say, and at most once a consent', async () => {
    for (const [cacheControl, fetches] of [
      ['max-age=60', 1],
      ['max-age=0', 2],
      ['no-store', 2],
    ]) {
      const [client, document] = publish(cacheControl);
      assert.deepEqual([await statusOfSignIn(client), await statusOfSignIn(client)], [200, 200]);
      assert.equal(document.fetches, fetches, cacheControl);
    }
  });

  it('signs in by the last good copy while its host fails, and not once the document is withdrawn', async () => {
    const [client, document] = publish('no-cache');
    for (const [status, outcome] of [
      [403, 400],
      [200, 200],
      [403, 200],
      [503, 200],
      [404, 400],
      [403, 400],
    ]) {
      document.status = status;
      assert.equal(await statusOfSignIn(client), outcome, `after ${status}`);
    }
  });

  it('is reached through the egress proxy, unless it is on loopback', async () => {
    assert.equal(await statusOfSignIn(publish('no-cache', HOST)[0]), 200);
    assert.equal(await statusOfSignIn(publish('no-cache')[0]), 200);
    assert.deepEqual(tunnels, [`${HOST}:443`]);
  });

  it('returns to a scheme of its own only by a URI in the setting, which may also hide documents', async () => {
    const register = async (redirectUri) =>
      Object.assign(await OAuthClient.register(team.base, { redirect_uris: [redirectUri] }), { redirectUri });
    const isOffered = async () =>
      (await (await fetch(`${team.base}/.well-known/oauth-authorization-server`)).json())
        .client_id_metadata_document_supported;
    const cursor = await register(CURSOR);
    assert.ok((await (await fetch(cursor.authorizeUrl())).text()).includes(`<dd>${CURSOR}</dd>`));
    assert.ok((await cursor.consent(token)).headers.get('location').startsWith(`${CURSOR}?code=`));
    for (const client of [cursor, await register('claude://claude.ai/mcp-auth-callback/sdk')])
      assert.equal(await statusOfSignIn(client), 200);
    for (const uri of [`${CURSOR}/more`, `${CURSOR}?a`, 'editor://back'])
      await assert.rejects(register(uri), /400/);
    assert.equal(await isOffered(), true);

    await team.restart({
      TABWIRE_APP_REDIRECT_URIS: 'editor://back',
      TABWIRE_ADVERTISE_CLIENT_METADATA: 'false',
    });
    assert.deepEqual(
      [await statusOfSignIn(cursor), await statusOfSignIn(await register('editor://back'))],
      [400, 200],
    );
    assert.equal(await isOffered(), false);
  });
});
