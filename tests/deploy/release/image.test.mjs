// The image as it is shipped, run by buildah without a daemon.

import assert from 'node:assert/strict';
import { randomInt, X509Certificate } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { connect } from '../../support/client.mjs';
import { start } from '../../support/command.mjs';
import { freePort } from '../../support/ports.mjs';
import { Tabs } from '../../support/tabs.mjs';
import { until } from '../../support/wait.mjs';
import { FILES, VERSION } from '../support/dist.mjs';
import { run, stop, temporaryFolder } from '../support/programs.mjs';

/** A name server with one name, which is 127.0.0.1. */
async function serveName(name) {
  const server = createSocket('udp4', (query, { port, address }) => {
    const end = query.indexOf(0, 12);
    const isKnown = query.toString('latin1', 13, end).replace(/[^\w]/g, '.') === name;
    const answer = isKnown && query.readUInt16BE(end + 1) === 1 ? 'c00c000100010000003c00047f000001' : '';
    const header = Buffer.from([
      query[0],
      query[1],
      0x85,
      isKnown ? 0x80 : 0x83,
      0,
      1,
      0,
      answer ? 1 : 0,
      0,
      0,
      0,
      0,
    ]);
    server.send([header, query.subarray(12, end + 5), Buffer.from(answer, 'hex')], port, address);
  });
  await once(server.bind(53, `127.53.${randomInt(250)}.1`), 'listening');
  return server;
}

describe('the image', () => {
  let folder, storage, container, root, config, tabs;
  const buildah = async (...words) => (await run('buildah', [...storage, ...words])).trim();
  const find = async (...tests) =>
    (await run('find', [root, ...tests, '-printf', '/%P\n'])).split('\n').filter(Boolean);

  before(async () => {
    folder = temporaryFolder();
    storage = ['--root', join(folder, 'root'), '--runroot', join(folder, 'run'), '--storage-driver', 'vfs'];
    container = await buildah('from', '--quiet', `docker-archive:${FILES.image}`);
    root = await buildah('mount', container);
    ({ config } = JSON.parse(await buildah('inspect', container)).OCIv1);
  });
  after(async () => {
    await tabs?.stop();
    rmSync(folder, { recursive: true });
  });

  it('has one program and no shell, and its user owns only /data', async () => {
    assert.deepEqual(
      [config.User, config.Labels['org.opencontainers.image.version']],
      ['65532:65532', VERSION],
    );
    assert.deepEqual(await find('-type', 'f', '-perm', '/111'), ['/usr/local/bin/tabwire']);
    assert.deepEqual(await find('(', '!', '-user', '0', '-o', '-perm', '/022', ')'), ['/data']);
    assert.ok(config.Env.includes('SQLITE_TMPDIR=/data'), 'SQLite has nowhere else for a large sort');
    const authorities = readFileSync(join(root, 'etc/ssl/certs/ca-certificates.crt'), 'utf8').split(
      /(?=-----BEGIN)/,
    );
    assert.ok(
      authorities.map((pem) => new X509Certificate(pem).subject).some((name) => name.includes('ISRG Root')),
    );
  });

  it('relays a call, finds a name through DNS, and writes only in /data', async (test) => {
    const [port, names] = [await freePort(), await serveName('relay.cluster.test')];
    test.after(() => names.close());
    const resolver = join(folder, 'resolv.conf');
    writeFileSync(
      resolver,
      `nameserver ${names.address().address}\nsearch other.test cluster.test\noptions ndots:5\n`,
    );
    const env = [
      'HOST=127.0.0.1',
      `PORT=${port}`,
      'OPERATIONS_PORT=0',
      'ALLOWED_ORIGINS=loopback',
      `PUBLIC_URL=http://relay:${port}`,
    ].map((pair) => `--env=TABWIRE_${pair}`);
    const inside = [
      'run',
      '--isolation=chroot',
      `--volume=${resolver}:/etc/resolv.conf:ro`,
      ...env,
      container,
      '--',
    ];

    const relay = start('buildah', [...storage, ...inside, ...config.Entrypoint, ...config.Cmd]);
    test.after(() => stop(relay));
    await until('the relay', () => relay.child.exitCode !== null || relay.stderr.includes('"ready"'));
    assert.equal(relay.child.exitCode, null, relay.stderr);
    const token = await buildah(...inside, 'tabwire', 'token', 'create', '--user', 'member');
    tabs = await Tabs.start();
    const [tab, client] = [
      await tabs.open(`ws://127.0.0.1:${port}/page`),
      await connect(`http://127.0.0.1:${port}/mcp`, token),
    ];
    await tab.admit(client);
    assert.deepEqual((await client.call(tab.id, 'write', { id: 'a' })).json, { done: 'a' });

    assert.match(
      await buildah(...inside, 'tabwire', 'doctor'),
      /^ok +public URL +http:\/\/relay:[^]*^ok +round trip/m,
    );
    // PostgreSQL's client looks its user up, and the image has no list of users.
    const withPostgres = `--env=TABWIRE_DATABASE_URL=postgres://a:b@relay:${await freePort()}/c`;
    await assert.rejects(
      buildah(...inside.toSpliced(1, 0, withPostgres), 'tabwire', 'doctor'),
      /FAIL +database .*refused/,
    );
    const written = await find('-user', '65532');
    assert.ok(
      written.includes('/data/tabwire.db') && written.every((path) => path.startsWith('/data')),
      written.join(),
    );
  });
});
