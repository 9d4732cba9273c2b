// A real proxy with TLS in front of a relay, as a tunnel or a small team's host would have.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { start } from './command.mjs';
import { freePort } from './ports.mjs';
import { until } from './wait.mjs';

/** Chromium takes it for loopback, and the relay does not. */
const NAME = 'tunnel.localhost';

export class Tunnel {
  /** It has its URL from here on, so that the relay can be told that before it starts. */
  static async reserve() {
    const port = await freePort();
    return Object.assign(new Tunnel(), {
      port,
      url: `https://${NAME}:${port}`,
      folder: mkdtempSync(join(tmpdir(), 'tabwire-tunnel-')),
    });
  }

  /** `rules` are more lines for HAProxy. */
  async open(target, rules = '') {
    const [certificate, config] = ['site.crt', 'proxy.cfg'].map((name) => join(this.folder, name));
    const words =
      `req -x509 -newkey rsa:2048 -nodes -subj /CN=${NAME} -addext subjectAltName=DNS:${NAME}`.split(' ');
    execFileSync('openssl', [...words, '-out', certificate, '-keyout', `${certificate}.key`], {
      stdio: 'ignore',
    });
    this.ca = readFileSync(certificate);
    const timeouts = ['connect', 'client', 'server'].map((name) => `timeout ${name} 1m\n`).join('');
    const listen = `bind 127.0.0.1:${this.port} ssl crt ${certificate}\nserver relay ${target}`;
    writeFileSync(config, `listen tunnel\nmode http\noption forwardfor\n${timeouts}${listen}\n${rules}\n`);
    this.proxy = start(['/usr/sbin/haproxy'].find(existsSync) ?? 'haproxy', ['-db', '-f', config]);
    await until('the proxy', () => this.fetch(this.url).catch(() => false));
  }

  /** Node's own `fetch` cannot be given one more authority. */
  fetch = async (url, init) => {
    const sent = new Request(url, init);
    const [headers, body] = [
      { ...Object.fromEntries(sent.headers), host: new URL(url).host },
      Buffer.from(await sent.arrayBuffer()),
    ];
    const outgoing = request(url, {
      method: sent.method,
      headers,
      hostname: '127.0.0.1',
      servername: NAME,
      ca: this.ca,
    });
    const [response] = await once(outgoing.end(body), 'response');
    return new Response(await buffer(response), { status: response.statusCode, headers: response.headers });
  };

  async close() {
    this.proxy?.child.kill();
    await this.proxy?.ended;
    rmSync(this.folder, { recursive: true });
  }
}
