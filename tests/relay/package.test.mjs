// The npm package, packed and installed in a new project outside the checkout.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtemp, readdir, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { promisify } from 'node:util';
import { build, createServer, preview } from 'vite';
import { pairThroughWidget } from '../../adapter/dist/testing.js';
import { ROOT } from '../support/command.mjs';
import { useSite } from '../support/scene.mjs';

/** React's strict mode runs this effect, undoes it and runs it again. */
const APP = `import { attach } from '@tabwire/adapter';
  import { createElement, StrictMode, useEffect } from 'react';

  function Tabwire({ relay }) {
    useEffect(() => {
      window.effects = (window.effects ?? 0) + 1;
      const tabwire = attach({ relay, wasm: !location.search.includes('js') });
      return () => void tabwire.close();
    }, [relay]);
    return 'Rendered';
  }
  export const app = (relay) => createElement(StrictMode, null, createElement(Tabwire, { relay }));`;

const main = (relay) => `import { createRoot } from 'react-dom/client';
  import { app } from './app.js';

  document.modelContext.registerTool({ name: 'hello', description: 'Greets.', execute: () => 'Hello' });
  createRoot(document.querySelector('main')).render(app('${relay}'));`;

const SERVER = `import '@tabwire/adapter/map';
  import '@tabwire/adapter/register';
  import '@tabwire/adapter/webmcp';
  import { attach } from '@tabwire/adapter';
  import { renderToString } from 'react-dom/server';
  import { app } from './app.js';

  console.log(renderToString(app('ws://localhost/page')));
  try { attach({ relay: 'ws://localhost/page' }); } catch ({ message }) { console.log(message); }`;

const TYPED = `import { McpServer } from '@modelcontextprotocol/server';
  import { attach } from '@tabwire/adapter';
  import { registerWebMcpTools, resolveDocumentModelContext } from '@tabwire/adapter/register';
  import type {} from '@tabwire/adapter/tabwire.js';
  import { exposeServer } from '@tabwire/adapter/webmcp';

  const { mcpContext } = await registerWebMcpTools(resolveDocumentModelContext(), [], (modelContext) =>
    exposeServer(new McpServer({ name: 'a', version: '1' }), {
      modelContext,
      authContext: ({ user }) => ({ clientId: user?.userId }),
    }));
  // @ts-expect-error There is no such role.
  attach({ relay: 'ws://localhost/page', modelContext: mcpContext }).approve('id', 'owner');
  document.addEventListener('tabwire:state', ({ detail }) => detail.pairing?.code);`;

describe('the packed adapter', () => {
  const scene = useSite();
  let root, tarball;
  const run = (program, ...words) =>
    promisify(execFile)(program, words, { cwd: root }).catch((error) =>
      assert.fail(error.stdout + error.stderr),
    );
  const tool = (name, ...words) => run(join(ROOT, 'node_modules/.bin', name), ...words);

  before(async () => {
    root = await mkdtemp(join(tmpdir(), 'tabwire-app-'));
    const files = {
      'package.json': '{"private": true, "type": "module"}',
      'index.html':
        '<!doctype html><title>App</title><main></main><script type="module" src="/main.js"></script>',
      'app.js': APP,
      'main.js': main(scene.relay.page),
      'server.js': SERVER,
      'typed.ts': TYPED,
    };
    for (const [name, text] of Object.entries(files)) await writeFile(join(root, name), text);
    tarball = (await run('npm', 'pack', '--silent', join(ROOT, 'adapter'))).stdout.trim();
    await run('npm', 'install', '--offline', '--no-audit', tarball);
    for (const name of ['react', 'react-dom', '@modelcontextprotocol'])
      await symlink(join(ROOT, 'node_modules', name), join(root, 'node_modules', name));
  });
  after(() => rm(root, { recursive: true }));

  async function pairAndCall(url) {
    const { page, errors } = await scene.visit(url);
    const { json } = await pairThroughWidget(page, (code) => scene.client.tool('pair_page', { code }));
    assert.equal((await scene.client.call(json.page, 'hello')).body, 'Hello');
    assert.deepEqual(errors, []);
    return page;
  }

  it('passes publint and are-the-types-wrong', async () => {
    await tool('publint', 'run', tarball, '--strict');
    // It has no CommonJS build, and says so.
    await tool('attw', tarball, '--ignore-rules', 'cjs-resolves-to-esm', '--no-definitely-typed');
  });

  it('has types that a strict project accepts', () =>
    tool('tsc', '--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'typed.ts'));

  it('can be imported while rendering on a server', async () => {
    assert.match((await run('node', 'server.js')).stdout, /^Rendered\n.*attach needs a page/);
  });

  it('builds in Vite with no configuration, and serves a call on either core', async (t) => {
    await build({ root, logLevel: 'silent' });
    assert.ok((await readdir(join(root, 'dist/assets'))).some((name) => name.startsWith('core-js')));
    const server = await preview({ root, logLevel: 'silent', preview: { host: '127.0.0.1', port: 0 } });
    t.after(() => server.close());
    for (const query of ['', '?js']) await pairAndCall(server.resolvedUrls.local[0] + query);
  });

  it("has one link and one widget in React's strict mode, under Vite's development server", async (t) => {
    // Vite's build has set it, and React would leave strict mode out.
    process.env.NODE_ENV = 'development';
    const server = await createServer({ root, logLevel: 'silent', server: { host: '127.0.0.1', port: 0 } });
    t.after(() => server.close());
    await server.listen();
    const sockets = [];
    scene.context.once('page', (page) => page.on('websocket', (socket) => sockets.push(socket.url())));
    const page = await pairAndCall(server.resolvedUrls.local[0]);
    const counts = await page.evaluate(() => [
      window.effects,
      document.querySelectorAll('tabwire-widget').length,
    ]);
    assert.deepEqual([...counts, sockets.filter((url) => url === scene.relay.page).length], [2, 1, 1]);
  });
});
