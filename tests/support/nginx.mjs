import { existsSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { start } from './command.mjs';
import { freePort } from './ports.mjs';
import { until } from './wait.mjs';

/** An nginx with its default buffering and time-outs in front of a URL. Returns the same URL through it. */
export async function throughNginx(test, url) {
  const [folder, port] = [await mkdtemp(join(tmpdir(), 'tabwire-nginx-')), await freePort()];
  const { origin, pathname } = new URL(url);
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path .;`);
  await writeFile(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
     http {
       access_log off; ${folders.join(' ')}
       server { listen 127.0.0.1:${port}; location / { proxy_pass ${origin}; } }
     }`,
  );
  const words = ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  const { child, ended } = start(['/usr/sbin/nginx'].find(existsSync) ?? 'nginx', words);
  test.after(async () => {
    child.kill();
    await ended;
    await rm(folder, { recursive: true });
  });
  const proxied = `http://127.0.0.1:${port}${pathname}`;
  await until('nginx', () => fetch(proxied).catch(() => false));
  return proxied;
}
