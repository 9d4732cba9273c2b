// The packed chart on a real control plane, behind a real ingress controller, with its pods as local processes.

import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, before, describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../support/client.mjs';
import { SERVICES } from '../../support/cluster.mjs';
import { ROOT, start } from '../../support/command.mjs';
import { freePort } from '../../support/ports.mjs';
import { Tabs } from '../../support/tabs.mjs';
import { until } from '../../support/wait.mjs';
import { FILES } from '../support/dist.mjs';
import { untilWritten } from '../support/hosted.mjs';
import { Kubernetes } from '../support/kubernetes.mjs';
import { Node } from '../support/node.mjs';
import {
  findProgram,
  issueCertificate,
  run,
  startPostgres,
  stop,
  temporaryFolder,
} from '../support/programs.mjs';

const MANUAL = readFileSync(join(ROOT, 'docs/operate.md'), 'utf8').split('\n');
const kubernetes = new Kubernetes();
let folder, certificate, node;

before(async () => {
  folder = temporaryFolder();
  certificate = await issueCertificate(folder);
  await kubernetes.start(folder, certificate);
  await kubernetes.startIngress();
  node = new Node(kubernetes, folder);
});
after(async () => {
  await node?.stop();
  await kubernetes.stop();
  rmSync(folder, { recursive: true });
});

/** One release, in a namespace of that name, with the example values of that name and `values` over them. */
function useRelease(namespace, values) {
  const helm = (...words) => kubernetes.helm(namespace, words);
  const kubectl = (...words) => kubernetes.kubectl(namespace, words);
  const chart = (...more) => {
    const own = join(folder, `${namespace}.json`);
    writeFileSync(own, JSON.stringify(values()));
    return ['tabwire', FILES.chart, '-f', join(ROOT, `deploy/${namespace}.yaml`), '-f', own, ...more];
  };
  const livePods = () => node.pods.filter((pod) => pod.namespace === namespace && pod.isReady);
  const drained = () => Promise.all(node.pods.filter((pod) => !pod.isWanted).map((pod) => pod.life));

  before(() => kubernetes.createRestrictedNamespace(namespace));
  afterEach(() => assert.deepEqual(node.troubles.splice(0), []));
  after(() => helm('uninstall', 'tabwire', '--wait', '--ignore-not-found'));
  return {
    helm,
    kubectl,
    livePods,
    async install(...more) {
      await kubernetes.kubectl(
        namespace,
        ['apply', '--dry-run=server', '-f', '-'],
        await helm('template', ...chart(...more)),
      );
      return helm('install', ...chart('--wait', ...more));
    },
    async upgrade(...more) {
      await helm('upgrade', ...chart('--wait', ...more));
      await drained();
    },
    async rollBack(...revision) {
      await helm('rollback', 'tabwire', ...revision, '--wait');
      await drained();
    },
    async uninstall() {
      await helm('uninstall', 'tabwire', '--cascade', 'foreground', '--wait');
      await until('the pods to go', () => livePods().length === 0);
      await Promise.all(node.pods.map((pod) => pod.life));
    },
    /** Runs the manual's own lines, from the one that begins with `first` to the one that begins with `last`. */
    async followManual(first, last, env) {
      const from = MANUAL.findIndex((line) => line.startsWith(first));
      const to = MANUAL.findIndex((line, index) => index >= from && line.startsWith(last));
      assert.ok(from >= 0 && to >= 0, `The manual has no ${first} … ${last}`);
      const setUp = `cd "$HOME" && kubectl config set-context --current --namespace ${namespace}`;
      const script = [setUp, ...MANUAL.slice(from, to + 1)].join('\n');
      await run('bash', ['-e', '-o', 'pipefail', '-c', script], { env: { ...kubernetes.env, ...env } });
      await drained();
    },
    /** Runs `helm test`, and returns what the doctor said. */
    async doctor() {
      const failure = await helm('test', 'tabwire').then(() => '', String);
      const { log } = node.newest('doctor').process;
      assert.equal(failure, '', log);
      return log;
    },
    /** As `kubectl exec` would, in a pod that is ready. */
    async tabwire(...words) {
      const { container } = livePods().findLast((pod) => pod.container.spec.name === 'auth-service');
      const { status, log } = await container.exec(['tabwire', ...words]).ended;
      assert.equal(status, 0, log);
      return log.trim();
    },
    async secrets() {
      const names = ['secret-key', 'connections', 'ca-tls', ...SERVICES.map((service) => `${service}-tls`)];
      const read = async (name) => [name, await kubernetes.secret(namespace, `tabwire-${name}`)];
      return Object.fromEntries(await Promise.all(names.map(read)));
    },
  };
}

describe('the trial values', () => {
  const base = () => `http://localhost:${kubernetes.ports.http}`;
  const release = useRelease('trial', () => ({
    publicUrl: base(),
    image: { repository: 'tabwire' },
    settings: { drain_seconds: 3, max_calls_per_minute: 0, max_requests_per_user: 0 },
  }));
  let tabs, tab, client;
  after(() => tabs?.stop());

  /** Writes to the tab for as long as `change` takes. Every write must run, and only once. */
  async function writeDuring(change) {
    const [ids, failures, earlier] = [[], [], (await tab.reported('start')).length];
    let isDone = false;
    const changing = change().finally(() => (isDone = true));
    changing.catch(() => {});
    while (!isDone) {
      ids.push(crypto.randomUUID());
      const { outcome, text } = await client
        .call(tab.id, 'write', { id: ids.at(-1) })
        .catch((text) => ({ text }));
      if (outcome !== 'ok') failures.push(String(text));
      await sleep(100);
    }
    await changing;
    assert.deepEqual(failures, []);
    assert.deepEqual((await tab.reported('start')).slice(earlier), ids);
  }

  it('are tried in a namespace that refuses a careless pod, and a careless Deployment', async () => {
    await assert.rejects(release.kubectl('run', 'careless', '--image=none'), /violates PodSecurity/);
    const deployment = ['create', 'deployment', 'careless', '--image=none', '--dry-run=server'];
    await assert.rejects(release.kubectl(...deployment), /would violate PodSecurity/);
  });

  it('install, and a client pairs with a tab and calls it', async () => {
    assert.match(await release.install(), new RegExp(`clients use ${base()}/mcp`));
    assert.equal(release.livePods().length, SERVICES.length + 2);
    assert.match(await release.doctor(), /^ok +round trip/m);

    tabs = await Tabs.start();
    tab = await tabs.open(`${base().replace('http', 'ws')}/page`);
    client = await connect(`${base()}/mcp`, await release.tabwire('token', 'create', '--user', 'member'));
    await tab.admit(client);
    assert.deepEqual((await client.call(tab.id, 'write', { id: 'first' })).json, { done: 'first' });
  });

  it('restart nothing when an upgrade changes nothing', async () => {
    const before = release.livePods();
    await release.upgrade('--dry-run=server');
    await release.upgrade();
    assert.deepEqual(
      release.livePods().map((pod) => pod.name),
      before.map((pod) => pod.name),
    );
  });

  it('upgrade under calls, with every pod drained and every key kept', async () => {
    const [secrets, old] = [await release.secrets(), SERVICES.map((service) => node.newest(service))];
    await writeDuring(() => release.upgrade('--set', 'image.tag=next,tenants[0].name=school'));
    for (const { name, drained } of old) assert.equal(drained?.status, 0, `${name}\n${drained?.log}`);
    assert.deepEqual(await release.secrets(), secrets);
    assert.match(await release.tabwire('tenant', 'list'), /school +active/);
  });

  it('change the secret key under calls, and a rollback does not bring the old one back', async () => {
    const key = async () => (await release.secrets())['secret-key']['secret-key'];
    const old = await key();
    await writeDuring(() => release.followManual('OLD=', 'done'));
    const next = await key();
    assert.match(next, /^[\da-f]{64}$/);
    assert.notEqual(next, old);
    await writeDuring(() => release.rollBack('1'));
    assert.equal(await key(), next);
    assert.match(await release.tabwire('audit', 'verify'), /intact/);
  });

  it("replace one service's certificate under calls, and then the authority", async () => {
    const changedBy = async (change) => {
      const before = await release.secrets();
      await change();
      const now = Object.entries(await release.secrets());
      return now.filter(([name, data]) => data['tls.key'] !== before[name]['tls.key']).map(([name]) => name);
    };
    const renew = (name) =>
      release.kubectl('delete', 'secret', `tabwire-${name}`).then(() => release.upgrade());
    assert.deepEqual(await changedBy(() => writeDuring(() => renew('room-service-tls'))), [
      'room-service-tls',
    ]);
    assert.equal((await changedBy(() => renew('ca-tls'))).length, SERVICES.length + 1);
    await untilWritten(client, tab);
  });

  it('refuse to upgrade without the secret key', async () => {
    const stringData = (await release.secrets())['secret-key'];
    await release.kubectl('delete', 'secret', 'tabwire-secret-key');
    await assert.rejects(release.upgrade(), /Restore the Secret tabwire-secret-key/);
    await kubernetes.apply('trial', {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'tabwire-secret-key' },
      stringData,
    });
  });

  it('keep the data through an uninstall', async () => {
    await release.uninstall();
    await release.install();
    assert.match(await release.tabwire('tenant', 'list'), /school +active/);
    assert.match(await release.tabwire('audit', 'verify'), /intact/);
  });
});

describe('the production values', () => {
  let postgres, redis, provider, issuer;
  const pem = (file) => readFileSync(certificate[file], 'utf8');
  const release = useRelease('production', () => ({
    publicUrl: `https://localhost:${kubernetes.ports.https}`,
    database: { ca: pem('ca') },
    redis: { ca: pem('ca') },
    outboundCa: pem('ca'),
    settings: { drain_seconds: 3, outbound_private_cidr: ['127.0.0.1/32'] },
    tenants: [
      {
        name: 'school',
        title: 'The "<school>" \\ é 🏫',
        origins: ['https://maps.example.org'],
        quota: { calls_per_minute: 60_000_000 },
        provider: {
          issuer,
          client_id: 'tabwire',
          client_secret: 'file:school-client-secret',
          everyone: true,
        },
      },
    ],
  }));

  before(async () => {
    const ports = { postgres: await freePort(), redis: await freePort(), provider: await freePort() };
    const account = { user: 'tabwire', password: 'for-loopback', database: 'tabwire' };
    const tls = { crt: pem('cert'), key: pem('key') };
    postgres = await startPostgres({ ...account, data: join(folder, 'postgres'), port: ports.postgres, tls });
    redis = start(findProgram(['redis-server', 'valkey-server']), [
      ...`--bind 127.0.0.1 --port 0 --tls-port ${ports.redis} --tls-auth-clients no`.split(' '),
      ...['--tls-cert-file', certificate.cert, '--tls-key-file', certificate.key],
      ...['--requirepass', account.password, '--save', ''],
    ]);
    provider = start('node', [join(ROOT, 'tests/testbed/provider.mjs'), String(ports.provider), 'secret']);
    issuer = `http://127.0.0.1:${ports.provider}`;
    for (const [name, stringData] of Object.entries({
      postgres: { url: `${postgres.url}?sslmode=verify-full` },
      redis: { url: `rediss://:${account.password}@127.0.0.1:${ports.redis}` },
      tenants: { 'school-client-secret': 'secret\n' },
      'relay-tls': { 'tls.crt': tls.crt, 'tls.key': tls.key },
    }))
      await kubernetes.apply('production', {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name },
        stringData,
      });
  });
  after(() => Promise.all([stop(postgres, 'SIGINT'), stop(redis), stop(provider)]));

  it("install on the operator's own servers, with TLS to each, and pass every check of the doctor", async () => {
    assert.match(await release.install(), /Keep a copy of the secret key/);
    await until('the autoscalers', () => release.livePods().length === SERVICES.length * 2);
    const report = await release.doctor();
    assert.doesNotMatch(report, /^(skip|WARN)/m);
    assert.match(report, /2 room-service, 2 auth-service, 2 audit-service[^]*a page of school/);
    assert.ok((await release.tabwire('tenant', 'list')).includes('The "<school>" \\ é 🏫'));
    const { items } = await kubernetes.api('/apis/policy/v1/namespaces/production/poddisruptionbudgets');
    assert.deepEqual(
      items.map(({ status }) => status.expectedPods),
      SERVICES.map(() => 2),
    );
  });

  it('reach a tenant that is not declared, once an upgrade routes any tenant', async () => {
    await release.tabwire('tenant', 'create', 'later', '--origin', 'loopback');
    await assert.rejects(release.doctor(), /send \/t\/later\/page to page-gateway/);
    const secrets = await release.secrets();
    await release.upgrade('--set', 'routeAnyTenant=true,settings.max_pages=1000');
    assert.deepEqual(await release.secrets(), secrets);
    assert.match(await release.doctor(), /a page of later/);
  });

  it('keep the old pods serving when the new ones cannot start', async () => {
    const upgrade = release.upgrade('--set', 'settings.max_pagse=1', '--timeout', '15s');
    await assert.rejects(upgrade, /UPGRADE FAILED/);
    await until('a new pod to fail', () => node.troubles.length);
    assert.equal(release.livePods().length, SERVICES.length * 2);
    await release.rollBack();
    const troubles = node.troubles.splice(0);
    assert.ok(
      troubles.length && troubles.every((it) => it.includes('bad setting `max_pagse`')),
      troubles.join(),
    );
    assert.match(await release.doctor(), /^ok +round trip/m);
  });

  it('are backed up, and restored without their database and key, as the manual says', async () => {
    const env = {
      PGSSLROOTCERT: certificate.ca,
      DATABASE_URL: postgres.url,
      NEW_DATABASE_URL: `${postgres.url}_restored?sslmode=verify-full`,
    };
    await release.followManual('pg_dump', 'kubectl get secret', env);
    await release.tabwire('tenant', 'create', 'lost');
    await release.uninstall();
    await release.kubectl('delete', 'secret', 'tabwire-secret-key');
    await run('psql', ['-c', 'CREATE DATABASE tabwire_restored', postgres.url]);

    await release.followManual('pg_restore', 'put tabwire-secret-key', env);
    await release.install('--set', 'routeAnyTenant=true');
    const tenants = await release.tabwire('tenant', 'list');
    assert.deepEqual([/^later +active/m.test(tenants), /^lost/m.test(tenants)], [true, false], tenants);
    assert.match(await release.tabwire('audit', 'verify', '--tenant', 'later'), /intact/);
    assert.match(await release.doctor(), /^ok +round trip/m);
  });
});
