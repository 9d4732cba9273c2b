// An MCP server inside the page.

import assert from 'node:assert/strict';
import { block } from './blocks.mjs';

const MAKE_SERVER = `
  import { McpServer } from '@modelcontextprotocol/server';
  function makeServer() {
    const server = new McpServer({ name: 'shop', version: '1.0.0' });
    server.registerTool('greet', { annotations: { readOnlyHint: true } }, () => ({ content: [{ type: 'text', text: 'Hello' }] }));
    return server;
  }
`;
const ATTACH = `
  import { attach } from '@tabwire/adapter';
  attach({ relay: 'ws://localhost:8787/page', modelContext: mcpContext });
`;

const browserTools = (page) =>
  page.evaluate(async () => (await document.modelContext.getTools()).map(({ name }) => name));

export function inPageServer(follow) {
  const guide = (words) => block('docs/page-tools.md', words);

  follow(
    'in-page server: exposing it, with one tool for the relay only',
    [guide('new McpServer'), guide('availableWhen')],
    async (reader, expose, relayOnly) => {
      await reader.startRelay();
      const placeOrder = "const placeOrder = () => ({ content: [{ type: 'text', text: 'Ordered' }] });";
      const page = await reader.openModule(
        expose.replace('const { mcpContext', `${placeOrder}\n${relayOnly}\n$&`),
      );
      const { call } = await reader.drive(page);
      assert.match((await call('shop.search', { query: 'cola' })).body, /No tea is called cola/);
      assert.match((await call('shop.place_order')).body, /Ordered/);
      assert.deepEqual(await browserTools(page), ['shop.search']);
    },
  );

  follow(
    'in-page server: loading it on the first call',
    [guide('// server.js'), guide('// In a build script'), guide('// In the page')],
    async (reader, server, buildScript, inPage) => {
      await reader.startRelay();
      await reader.installPackages();
      const expose = "import { exposeServer } from '@tabwire/adapter/webmcp';";
      await reader.save('app/package.json', '{"type": "module"}');
      await reader.save('app/server.js', `${MAKE_SERVER}${expose}\nglobalThis.hasLoaded = true;\n${server}`);
      await reader.save(
        'app/list.js',
        `import { writeFileSync } from 'node:fs'; import { open } from './server.js';\n${buildScript}`,
      );
      await reader.run('cd app && node list.js');

      const page = await reader.openModule(inPage + ATTACH);
      const { call } = await reader.drive(page);
      assert.deepEqual(
        [await browserTools(page), await page.evaluate(() => window.hasLoaded)],
        [['greet'], undefined],
      );
      assert.match((await call('greet')).body, /Hello/);
    },
  );
}
