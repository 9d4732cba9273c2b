// `tabwire doctor` on relays that are well, and on each thing that an operator gets wrong.

import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { Cluster, replicasOf } from '../support/cluster.mjs';
import { start, tabwire } from '../support/command.mjs';
import { freePort } from '../support/ports.mjs';
import { Relay } from '../support/relay.mjs';
import { until } from '../support/wait.mjs';
import { serve } from './support/hosted.mjs';
import { findProgram, isListening, stop } from './support/programs.mjs';

/** Gives each check's line, with its advice, under its name. A fault wins over another of that name. */
async function doctor(env, ...flags) {
  const { status, stdout, stderr } = await tabwire(['doctor', ...flags], env);
  assert.equal(stderr, '');
  const report = { stdout };
  for (const [, mark, name, text] of stdout.matchAll(/^(\w+) {2,}(.+?) {2,}(.*(?:\n +Fix: .*)?)/gm)) {
    if (!report[name]?.startsWith('FAIL')) report[name] = `${mark} ${text.replace(/\n +/, ' ')}`;
  }
  assert.equal(status, /^FAIL/m.test(stdout) ? 1 : 0, stdout);
  return report;
}

describe('tabwire doctor in local mode', () => {
  it('finds the running relay, and leaves no token behind', async (test) => {
    const relay = await Relay.start();
    test.after(() => relay.stop());
    const report = await doctor({ TABWIRE_HOME: relay.home });
    assert.match(report['round trip'], /^ok /, report.stdout);
    assert.match(report.stdout, /Nothing to fix/);
    assert.ok((await relay.audit()).some(({ kind, tool }) => kind === 'intent' && tool === 'echo'));
    assert.doesNotMatch((await relay.run('token', 'list')).stdout, /doctor/);
    assert.match((await doctor({ TABWIRE_HOME: relay.home }))['round trip'], /^ok /);
  });
});

describe('tabwire doctor on a hosted relay', () => {
  let cluster, closed;
  const onFleet = (env, ...flags) =>
    doctor({ TABWIRE_CONFIG: join(cluster.folder, 'auth-service-1.toml'), ...env }, ...flags);
  before(async () => ([cluster, closed] = [await Cluster.start(), await freePort()]));
  after(() => cluster?.stop());

  it('passes a fleet that is well, for any tenant', async () => {
    const report = await onFleet();
    for (const name of [
      'settings',
      'certificate',
      'database',
      'Redis',
      'provider',
      'public URL',
      'round trip',
    ])
      assert.match(report[name], /^ok /, report.stdout);
    assert.match(report.Redis, /2 room-service, 2 auth-service, 2 audit-service/);
    assert.match((await onFleet({}, '--tenant', 'School'))['round trip'], /^ok .* of school/);
    assert.match((await onFleet({}, '--tenant', 'nobody')).database, /^FAIL .*no active tenant "nobody"/);
  });

  it('names the setting at fault, and never a password', async () => {
    const [database, redis] = ['database_url', 'redis_url'].map((key) => cluster.setting('console-1', key));
    const stranger = join(cluster.folder, 'site.crt');
    for (const [env, name, expected] of [
      [{ TABWIRE_PROT: '1' }, 'settings', /TABWIRE_PROT/],
      [{ TABWIRE_TLS_CA_FILE: stranger }, 'certificate', /UnknownIssuer.* Fix: Issue it again/],
      [{ TABWIRE_DATABASE_URL: `postgres://a:hunter2@127.0.0.1:${closed}/b` }, 'database', /refused.*_URL/],
      [{ TABWIRE_DATABASE_URL: `${database}x` }, 'database', /"postgresx" does not exist/],
      [{ TABWIRE_DATABASE_URL: database.replace(/postgres$/, 'template1') }, 'database', /No relay has used/],
      [{ TABWIRE_SECRET_KEY: 'hunter2'.repeat(5) }, 'database', /another key.* Fix: .*SECRET_KEY/],
      [{ TABWIRE_REDIS_URL: redis.replace(/:[^:]+@/, ':hunter2@') }, 'Redis', /password.*REDIS_URL/],
      [{ TABWIRE_REDIS_CA_FILE: stranger }, 'Redis', /certificate.*REDIS_CA_FILE/],
      [{ TABWIRE_OUTBOUND_PRIVATE_CIDR: '127.0.0.2' }, 'provider', /default, school.*is private/],
      [{ TABWIRE_PUBLIC_URL: `http://127.0.0.1:${closed}` }, 'public URL', /refused.* Fix: .*proxy/],
      [
        { TABWIRE_PUBLIC_URL: `http://${cluster.address('gateway-mcp-1')}` },
        'public URL',
        /send \/page to page-g/,
      ],
      [{ TABWIRE_PUBLIC_URL: cluster.base.replace('127.0.0.1', 'localhost') }, 'public URL', /calls itself/],
    ]) {
      const report = await onFleet(env);
      assert.match(report[name], /^FAIL /, report.stdout);
      assert.match(report[name], expected);
      assert.doesNotMatch(report.stdout, /hunter2/);
    }
  });

  it('poses as a page of any kind of origin, also where pages need a token', async () => {
    await cluster.declare('wild', 'origins = ["https://*.example.org"]');
    await cluster.declare('bare', '');
    // With only a public key, nobody but the tenant's back end can sign one.
    const key = generateKeyPairSync('ed25519').publicKey.export({ type: 'spki', format: 'pem' });
    const tokens = `page_tokens = { required = true, keys = ${JSON.stringify([key])} }`;
    await cluster.declare('strict', `origins = ["loopback"]\n${tokens}`);
    const trip = async (tenant) => (await onFleet({}, '--tenant', tenant))['round trip'];
    assert.match(await trip('wild'), /^ok /);
    assert.match(await trip('bare'), /^FAIL .*no page can connect/);
    assert.match(await trip('strict'), /^ok .* of strict/);
  });

  it('names a suspended tenant, which it cannot check', async (test) => {
    await cluster.declare('closed', 'origins = ["loopback"]');
    await cluster.print('tenant', 'suspend', 'closed');
    test.after(() => cluster.print('tenant', 'resume', 'closed'));
    assert.match((await onFleet({})).database, /^WARN .*Suspended, and not checked: closed/);
  });

  it('makes nothing in a folder that no relay has used', async () => {
    const home = join(cluster.folder, 'typo');
    const report = await doctor({ TABWIRE_HOME: home, TABWIRE_PORT: String(closed) });
    assert.match(report.settings, /^WARN .*PUBLIC_URL/);
    assert.match(report.database, /^FAIL No relay has used/);
    assert.ok(!existsSync(home));
  });

  it('sees through a proxy with TLS, and what that proxy breaks', async (test) => {
    const [port, publicPort] = [await freePort(), await freePort()];
    const env = {
      TABWIRE_HOME: join(cluster.folder, 'all'),
      TABWIRE_PORT: String(port),
      TABWIRE_PUBLIC_URL: `https://127.0.0.1:${publicPort}`,
      TABWIRE_ALLOWED_ORIGINS: 'https://app.example.com',
    };
    const relay = await serve(env);
    test.after(() => stop(relay));
    const [authority, site, config] = ['ca.crt', 'site.pem', 'tls.cfg'].map((name) =>
      join(cluster.folder, name),
    );
    writeFileSync(site, cluster.read('site.crt') + cluster.read('site.key'));
    const listen = `listen tls\nmode http\nbind 127.0.0.1:${publicPort} ssl crt ${site}\nserver relay 127.0.0.1:${port}`;

    for (const [rule, trusted, name, expected] of [
      ['', authority, 'round trip', /^ok /],
      ['', '', 'public URL', /^FAIL .*certificate.*OUTBOUND_CA_FILE/],
      ['http-request set-header Host relay', authority, 'public URL', /^FAIL .*pass the Host header/],
      ['http-request del-header Upgrade', authority, 'round trip', /^FAIL .*pass WebSockets/],
      ['http-request del-header Authorization', authority, 'round trip', /^FAIL .*pass the Authorization/],
    ]) {
      writeFileSync(config, `${listen}\n${rule}\n`);
      const proxy = start(findProgram(['haproxy'], ['/usr/sbin']), ['-db', '-f', config]);
      await until('the proxy', () => isListening(publicPort));
      const report = await doctor({ ...env, TABWIRE_OUTBOUND_CA_FILE: trusted }).finally(() => stop(proxy));
      assert.match(report[name], expected, report.stdout);
    }
  });

  it('says which service is missing', async () => {
    // With the task stopped, nothing starts them again.
    const resume = await cluster.suspend('audit-service-1');
    try {
      process.kill(cluster.pid(replicasOf('audit-service')[1]), 'SIGKILL');
      await until('the leases to end', async () =>
        /^\+OK\s+:0/.test(await cluster.redis('EXISTS tabwire:replicas:audit-service')),
      );
      const report = await onFleet();
      assert.match(report.Redis, /^FAIL .*0 audit-service.* Fix: Start audit-service/);
      assert.match(report['round trip'], /^FAIL .*Fix: .*audit-service/);
    } finally {
      await resume();
    }
  });
});
