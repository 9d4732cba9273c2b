// What a cloud's load balancer needs of the serving port.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { get } from 'node:http';
import { connect } from 'node:net';
import { after, before, describe, it } from 'node:test';
import { freePort } from '../support/ports.mjs';
import { until } from '../support/wait.mjs';
import { serve } from './support/hosted.mjs';
import { stop, temporaryFolder } from './support/programs.mjs';

describe('the serving port', () => {
  const home = temporaryFolder();
  let port, relay;
  before(async () => {
    port = await freePort();
    relay = await serve({
      TABWIRE_HOME: home,
      TABWIRE_PORT: `${port}`,
      TABWIRE_PUBLIC_URL: 'https://relay.example.com',
      TABWIRE_IDLE_CONNECTION_SECONDS: '1',
    });
  });
  after(async () => {
    await stop(relay, 'SIGKILL');
    rmSync(home, { recursive: true });
  });

  async function status(path, Host) {
    const request = get({ host: '127.0.0.1', port, path, headers: { Host }, agent: false });
    const [response] = await once(request, 'response');
    return response.resume().statusCode;
  }

  it("answers a probe under a pod's address, and nothing else there", async () => {
    for (const host of ['192.0.2.7:8787', '192.0.2.7', '[2001:db8::7]:8787']) {
      const paths = ['/readyz', '/', '/mcp', '/metrics', '/console'];
      assert.deepEqual(await Promise.all(paths.map((path) => status(path, host))), [200, 200, 403, 403, 403]);
    }
    assert.deepEqual([await status('/readyz', 'pod.test'), await status('/', 'pod.test')], [200, 403]);
  });

  it('closes an idle connection after the time that is set', async () => {
    const socket = connect(port, '127.0.0.1');
    socket.write('GET /readyz HTTP/1.1\r\nHost: pod.test\r\n\r\n');
    assert.match(String((await once(socket, 'data'))[0]), /^HTTP\/1.1 200/);
    await until('the connection to close', () => socket.closed);
  });
});
