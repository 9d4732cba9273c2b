// The shop, whose tools come from the official SDK's server inside the page.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { pairThroughWidget } from '../../adapter/dist/testing.js';
import { assertAccessible } from '../support/accessibility.mjs';
import { useSite } from '../support/scene.mjs';
import { clickWidget } from '../support/widget.mjs';

for (const native of [true, false]) {
  describe(`the shop ${native ? 'with' : 'without'} WebMCP`, () => {
    const scene = useSite({ browser: () => ({ native }) });
    const open = () => scene.visit(new URL('/shop/', scene.relay.demo).href);
    const serverLoads = (page) =>
      page.evaluate(
        () => performance.getEntriesByType('resource').filter((it) => /server/.test(it.name)).length,
      );

    it('serves the relay its own surface, and loads its server on the first call', async () => {
      const { page, errors } = await open();
      const paired = await pairThroughWidget(page, (code) => scene.client.tool('pair_page', { code }));
      const call = (...request) => scene.client.call(paired.json.page, ...request);
      const { tools } = (await scene.client.tool('list_page_tools', { page: paired.json.page })).json;
      assert.deepEqual(
        tools.map(({ name, annotations }) => `${name} ${Boolean(annotations.consequentialHint)}`),
        ['add_to_cart false', 'get_cart false', 'place_order true', 'search_teas false'],
      );
      assert.equal(await serverLoads(page), 0);

      const [found, refused] = await Promise.all([
        call('search_teas', { query: 'Green' }),
        call('add_to_cart', { id: 'cola' }),
      ]);
      assert.equal(found.json.teas[0].id, 'sencha');
      assert.deepEqual([refused.outcome, refused.body], ['tool_error', 'There is no tea cola.']);
      assert.equal((await call('add_to_cart', { id: 'sencha', quantity: 2 })).json.cents, 1780);
      assert.equal(await page.textContent('#news'), 'driver added 2 × Sencha.');
      await assertAccessible(page);

      const ordering = call('place_order');
      await clickWidget(page, 'Run it');
      assert.equal((await ordering).outcome, 'ok');
      assert.deepEqual([await serverLoads(page), errors], [1, []]);
    });

    if (!native) return;

    it("serves the browser's agents theirs", async () => {
      const { page } = await open();
      await page.waitForSelector('tabwire-widget', { state: 'attached' });
      assert.equal(await serverLoads(page), 0);
      const [names, result] = await page.evaluate(async () => {
        const tools = await document.modelContext.getTools();
        return [
          tools.map((it) => it.name),
          await document.modelContext.executeTool(tools[0], { id: 'assam' }),
        ];
      });
      assert.deepEqual([names, JSON.parse(result).cents], [['add_to_cart', 'get_cart', 'search_teas'], 650]);
      assert.equal(await page.textContent('#news'), "The browser's agent added 1 × Assam.");
    });
  });
}

describe('an in-page server on the polyfill', () => {
  const scene = useSite({ browser: () => ({ native: false }) });

  it("keeps its hints for the relay, though the page's runtime would drop them", async () => {
    const { call } = await scene.drive(
      scene.site.page('/', {
        head: '<script src="/polyfill.js"></script>',
        values: { relay: scene.relay.page, ui: false, policy: { consequential: 'deny' } },
        script: async () => {
          const { registerWebMcpTools } = await import('/adapter/register.js');
          const tool = { name: 'save', description: 'Saves.', annotations: { readOnlyHint: false } };
          const load = (context) =>
            void context.registerTool({ ...tool, execute: (_, { caller }) => caller });
          const { mcpContext } = await registerWebMcpTools(document.modelContext, [tool], load);
          window.handle = window.attach({ ...window.values, modelContext: mcpContext });
        },
      }),
    );
    assert.deepEqual((await call('save')).json, {
      user: { userId: 'driver', name: 'driver', kind: 'member' },
      client: { name: 'client-2026-07-28', version: '1.0' },
      role: 'driver',
    });
  });
});
