// The shop, whose tools come from the official SDK's server inside the page.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { pairThroughWidget } from '../../adapter/dist/testing.js';
import { assertAccessible } from '../support/accessibility.mjs';
import { useSite } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';
import { clickWidget, widgetText } from '../support/widget.mjs';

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
        [
          'add_to_cart false',
          'get_cart false',
          'place_order true',
          'remove_from_cart false',
          'search_teas false',
        ],
      );
      assert.equal(await serverLoads(page), 0);

      const [found, refused] = await Promise.all([
        call('search_teas', { query: 'green tea' }),
        call('add_to_cart', { id: 'cola' }),
      ]);
      assert.deepEqual(
        found.json.teas.map(({ id }) => id),
        ['sencha'],
      );
      assert.deepEqual(
        [refused.outcome, refused.body],
        ['tool_error', 'There is no tea cola. search_teas gives the ids.'],
      );
      assert.equal((await call('add_to_cart', { id: 'sencha', quantity: 2 })).json.cents, 1780);
      assert.equal(await page.textContent('#news'), 'driver added 2 × Sencha.');
      await assertAccessible(page);

      const ordering = call('place_order');
      await until('the total', async () => (await widgetText(page)).includes('The total is €17.80.'));
      await clickWidget(page, 'Run it');
      assert.equal((await ordering).outcome, 'ok');
      assert.deepEqual([await serverLoads(page), errors], [1, []]);
    });

    if (!native) return;

    it('finds teas by words, removes them, refuses unknown arguments, and keeps the cart', async () => {
      const { page } = await open();
      const paired = await pairThroughWidget(page, (code) => scene.client.tool('pair_page', { code }));
      const call = (...request) => scene.client.call(paired.json.page, ...request);
      for (const [query, ids] of Object.entries({
        'Some GREEN tea, please': 'sencha',
        'strong black': 'assam',
        'caffeine-free': 'rooibos',
        'white tea': '',
        teas: 'assam,sencha,oolong,rooibos',
      }))
        assert.equal((await call('search_teas', { query })).json.teas.map(({ id }) => id).join(), ids, query);

      await call('add_to_cart', { id: 'sencha', quantity: 3 });
      await page.getByRole('button', { name: 'Add Assam' }).click();
      for (const [tool, input, cause] of [
        ['add_to_cart', { id: 'oolong', qty: 2 }, /qty/],
        ['remove_from_cart', { id: 'sencha', qty: 1 }, /qty/],
        ['search_teas', { q: 'green' }, /\bq\b/],
        ['remove_from_cart', { id: 'sencha', quantity: 4 }, /only 3 × Sencha/],
        ['remove_from_cart', { id: 'oolong' }, /has no Oolong/],
      ]) {
        const { outcome, text } = await call(tool, input);
        assert.notEqual(outcome, 'ok');
        assert.match(text, cause);
      }
      await call('remove_from_cart', { id: 'sencha', quantity: 1 });
      await page.reload();
      await page.getByRole('button', { name: 'Remove Assam' }).click();
      assert.deepEqual((await call('get_cart')).json.lines, [{ id: 'sencha', quantity: 2 }]);
      assert.deepEqual((await call('remove_from_cart', { id: 'sencha' })).json, { lines: [], cents: 0 });
    });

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
      assert.deepEqual(
        [names, JSON.parse(result).cents],
        [['add_to_cart', 'get_cart', 'remove_from_cart', 'search_teas'], 650],
      );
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
