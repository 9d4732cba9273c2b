// What the people who run a fleet see of it, and what keeps its services apart.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { after, before, describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { Cluster, REPLICAS, replicasOf } from '../support/cluster.mjs';
import { startCollector } from '../support/collector.mjs';
import { jsonLines, tabwire } from '../support/command.mjs';
import { Tabs } from '../support/tabs.mjs';
import { until } from '../support/wait.mjs';

let cluster, collector, tabs;
before(async () => {
  collector = await startCollector();
  const env = { TABWIRE_OTLP_URL: collector.url, TABWIRE_LOG: 'trace', OTEL_BSP_SCHEDULE_DELAY: '100' };
  cluster = await Cluster.start(env);
  tabs = await Tabs.start();
});
after(() => Promise.all([cluster?.stop(), tabs?.stop()]));

describe('telemetry', () => {
  const [trace, clientSpan] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];
  const traceparent = `00-${trace}-${clientSpan}-01`;
  let tab, client, code;

  before(async () => {
    [tab, client] = [await tabs.open(cluster.page), await connect(cluster.mcp, cluster.tokens[0])];
    code = await tab.code();
    await tab.admit(client);
    await client.call(tab.id, 'read', { id: 'secret-argument' });
    await client.call(tab.id, 'secret-tool');
    await client.call(tab.id, 'write', { text: 'secret-result' }, { _meta: { traceparent } });
  });

  it("continues the client's trace through each service to the tab, and traces nothing else", async () => {
    await until('five spans', () => collector.spans.length >= 5);
    const nameOf = (id) =>
      id === clientSpan ? 'client' : collector.spans.find((span) => span.id === id).name;
    assert.deepEqual(
      collector.spans.map(({ service, name, parent }) => `${nameOf(parent)} > ${name} (${service})`).sort(),
      [
        'client > tools/call (gateway-mcp)',
        'page link > tab handler (page-gateway)',
        'room call > page link (page-gateway)',
        'room call > tabwire.audit.v1.Audit/Append (audit-service)',
        'tools/call > room call (room-service)',
      ],
    );
    assert.ok(collector.spans.every((span) => span.trace === trace));
  });

  it('reaches the auth service from a traceparent header, when a token is new to a gateway', async () => {
    const headers = { Authorization: `Bearer ${cluster.tokens[1]}`, traceparent };
    await fetch(cluster.mcp, { headers });
    await until('the span', () =>
      collector.spans.some((span) => span.service === 'auth-service' && span.trace === trace),
    );
  });

  it('counts calls, with no label that a user or a page chose', async () => {
    const sum = async (service, series) => {
      const [first, second] = await Promise.all(
        replicasOf(service).map((name) => cluster.metric(name, series)),
      );
      return first + second;
    };
    assert.equal(await sum('gateway-mcp', 'tabwire_mcp_calls_total{tool="call_page_tool",outcome="ok"}'), 2);
    assert.equal(await sum('gateway-mcp', 'tabwire_mcp_call_seconds_count{tool="call_page_tool"}'), 3);
    assert.equal(await sum('page-gateway', 'tabwire_page_sockets'), 1);
    await until(
      'four records',
      async () => (await sum('audit-service', 'tabwire_audit_records_total')) === 4,
    );
    for (const replica of REPLICAS) {
      assert.doesNotMatch(
        await (await cluster.operations(replica, '/metrics')).text(),
        /pg_|member|secret|127\.0/,
      );
    }
  });

  it('logs JSON, and keeps arguments, results and secrets out of logs, traces and Redis', async () => {
    const logs = REPLICAS.map((replica) => cluster.read(`${replica}.log`));
    for (const log of logs)
      assert.ok(jsonLines(log).some(({ level, message }) => level === 'INFO' && message === 'ready'));
    const keys = await cluster.redis('KEYS *');
    assert.match(keys, /tabwire:code:default:/);
    const everything = [...logs, collector.raw, keys].join().toLowerCase();
    for (const leak of ['secret-', code, code.replace('-', ''), ...cluster.tokens, 'only-for-loopback']) {
      assert.ok(!everything.includes(leak.toLowerCase()), `${leak} leaked`);
    }
  });

  it('is alive and not ready while it drains', async () => {
    const draining = cluster.restart('page-gateway-1', 'SIGTERM');
    await until(
      'it to drain',
      async () => (await cluster.operations('page-gateway-1', '/readyz')).status === 503,
    );
    assert.equal((await cluster.operations('page-gateway-1', '/livez')).status, 200);
    await draining;
  });
});

describe('gRPC between services', () => {
  const [OK, PERMISSION_DENIED] = ['0', '7'];

  /** Sends one message, and returns the status and the reply. */
  async function grpc(credentials, service, path, message = []) {
    const session = connectHttp2(`https://${cluster.address(`${service}-1`)}`, {
      ...credentials,
      servername: service,
    });
    session.on('error', () => {});
    try {
      const stream = session.request({
        ':method': 'POST',
        ':path': path,
        'content-type': 'application/grpc',
      });
      let trailers;
      stream.on('trailers', (received) => (trailers = received));
      const [headers] = await once(
        stream.end(Buffer.from([0, 0, 0, 0, message.length, ...message])),
        'response',
      );
      const reply = (await buffer(stream)).subarray(5);
      return { status: (trailers ?? headers)['grpc-status'], reply };
    } finally {
      session.destroy();
    }
  }

  it('takes each method only from the service that should call it', async () => {
    const methods = [
      ['room-service', '/tabwire.room.v1.Rooms/ListPages', 'gateway-mcp'],
      ['room-service', '/tabwire.room.v1.PageLinks/Trunk', 'page-gateway'],
      ['auth-service', '/tabwire.auth.v1.Auth/GetSessionKeys', 'gateway-mcp'],
      ['auth-service', '/tabwire.auth.v1.Auth/CheckPageOrigin', 'page-gateway'],
      ['auth-service', '/tabwire.auth.v1.Tokens/List', 'admin'],
      ['audit-service', '/tabwire.audit.v1.Audit/Append', 'room-service'],
      ['audit-service', '/tabwire.audit.v1.Audit/List', 'admin'],
    ];
    for (const [service, path, rightful] of methods) {
      for (const caller of ['gateway-mcp', 'page-gateway', 'room-service', 'auth-service', 'admin']) {
        const { status } = await grpc(cluster.credentials(caller), service, path);
        assert.equal(status, caller === rightful ? OK : PERMISSION_DENIED, `${caller} calls ${path}`);
      }
    }
  });

  it('takes no connection without a certificate', async () => {
    const attempt = grpc({ ca: cluster.read('ca.crt') }, 'room-service', '/grpc.health.v1.Health/Check');
    await assert.rejects(attempt, /certificate required/);
  });

  it('offers health and reflection', async () => {
    const ask = (...request) => grpc(cluster.credentials('admin'), 'room-service', ...request);
    const [SERVING, LIST_SERVICES] = [
      [0x08, 1],
      [0x3a, 0],
    ];
    assert.deepEqual([...(await ask('/grpc.health.v1.Health/Check')).reply], SERVING);
    const { reply } = await ask('/grpc.reflection.v1.ServerReflection/ServerReflectionInfo', LIST_SERVICES);
    assert.match(String(reply), /tabwire\.room\.v1\.Rooms/);
  });

  it('does not start with a setting missing or wrong, and names it', async () => {
    const serve = async (env, ...words) => {
      const ports = { TABWIRE_PORT: '0', TABWIRE_OPERATIONS_PORT: '0', TABWIRE_HOME: cluster.folder };
      const { status, stderr } = await tabwire(['serve', 'room-service', ...words], { ...ports, ...env });
      assert.equal(status, 1);
      return stderr;
    };
    const like = (replica) => ['--config', join(cluster.folder, `${replica}.toml`)];
    assert.match(await serve({}), /set TABWIRE_REDIS_URL/);
    assert.match(
      await serve({ TABWIRE_REDIS_URL: cluster.setting(REPLICAS[0], 'redis_url') }),
      /set TABWIRE_TLS_CA_FILE/,
    );
    assert.match(await serve({}, ...like('auth-service-1')), /lacks the DNS name room-service/);
    assert.match(
      await serve({ TABWIRE_DATABASE_URL: 'mysql://' }, ...like('room-service-1')),
      /TABWIRE_DATABASE_URL/,
    );
  });
});
