// The newcomer's way in: the demo board, the real widget, and real clicks.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { connect, REVISIONS } from '../support/client.mjs';
import { useScene } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';
import { clickWidget, pairThroughWidget, widgetText } from '../support/widget.mjs';

async function openBoard({ tabs, relay }) {
  const board = await tabs.context.newPage();
  await board.goto(relay.demo);
  const [code] = await until('a code', async () => /\b\w{5}-\w{5}\b/.exec(await widgetText(board)));
  return { board, code, items: () => board.locator('#outline li').allTextContents() };
}

for (const native of [true, false]) {
  describe(`the demo board on ${native ? 'native WebMCP' : 'the polyfill'}`, () => {
    const scene = useScene({ native });

    for (const revision of REVISIONS) {
      it(`is paired by a click, drawn on and cleared by a ${revision} client`, async () => {
        const { board, code, items } = await openBoard(scene);
        const isNative = () => String(document.modelContext.getTools).includes('[native code]');
        assert.equal(await board.evaluate(isNative), native);
        const client = await connect(scene.relay.mcp, scene.relay.token, revision);
        const pairing = client.tool('pair_page', { code });
        await clickWidget(board, 'Allow as driver');
        const { page, ...paired } = (await pairing).structuredContent;
        const { origin } = new URL(scene.relay.demo);
        assert.deepEqual([paired.origin, paired.role], [origin, 'driver']);
        await clickWidget(board, 'People');
        await until('the client to show', async () =>
          (await widgetText(board)).includes(`client-${revision}`),
        );

        const { tools } = (await client.tool('list_page_tools', { page })).json;
        const names = (hint) => tools.filter((tool) => tool.annotations[hint]).map((tool) => tool.name);
        assert.equal(tools.filter((tool) => tool.allowed).length, 6);
        assert.deepEqual(names('readOnlyHint'), ['get_view', 'list_items']);
        assert.deepEqual(names('consequentialHint'), ['clear_board']);

        const added = await client.call(page, 'add_item', { label: 'Hello' });
        assert.equal(added.label, `[tabwire: untrusted content from ${origin}, tool add_item]`);
        assert.equal(added.structuredContent, undefined);
        assert.match((await items()).join(), /Hello/);

        const denied = client.call(page, 'clear_board');
        await clickWidget(board, "Don't run");
        assert.equal((await denied).outcome, 'denied_by_operator');
        assert.equal((await items()).length, 1);

        const allowed = client.call(page, 'clear_board');
        await clickWidget(board, 'Run it');
        assert.deepEqual((await allowed).json, { removed: 1 });
        assert.deepEqual(await items(), []);
      });
    }

    it('lets an observer read and not write, until a click revokes them', async () => {
      const [{ board, code, items }, client] = await Promise.all([openBoard(scene), scene.client('watcher')]);
      const pairing = client.tool('pair_page', { code });
      await clickWidget(board, 'Allow as observer');
      const { page } = (await pairing).json;

      assert.deepEqual((await client.call(page, 'list_items')).json, { items: [] });
      assert.equal((await client.call(page, 'add_item', { label: 'No' })).outcome, 'role_denied');
      assert.deepEqual(await items(), []);
      await board.getByRole('heading', { name: 'Click Make driver' }).waitFor();
      await clickWidget(board, 'Revoke');
      assert.equal((await client.call(page, 'list_items')).outcome, 'not_attached');
    });
  });
}

describe('the demos beside the widget', () => {
  const scene = useScene();

  async function drive(path, viewport) {
    const [page, client] = await Promise.all([scene.tabs.context.newPage(), scene.client('driver')]);
    await page.setViewportSize(viewport);
    await page.addInitScript(() =>
      document.addEventListener('tabwire:layout', ({ detail }) => (window.widgetBox = detail)),
    );
    await page.goto(new URL(path, scene.relay.demo).href);
    const { json } = await pairThroughWidget(page, (code) => client.tool('pair_page', { code }));
    return { page, call: (...request) => client.call(json.page, ...request) };
  }

  for (const viewport of [
    { width: 1280, height: 720 },
    { width: 800, height: 1000 },
    { width: 375, height: 667 },
  ]) {
    it(`the board draws no new card under it, at ${viewport.width} px`, async () => {
      const { page, call } = await drive('/demo/', viewport);
      await page.emulateMedia({ reducedMotion: 'reduce' });
      await clickWidget(page, 'People');
      for (const place of [...Array(8).fill({}), { x: 900, y: 700 }])
        await call('add_item', { label: 'Card', color: 'red', ...place });
      const [covered, all] = await page.evaluate(async () => {
        await new Promise(requestAnimationFrame);
        const pen = document.querySelector('canvas').getContext('2d');
        const redPixels = ({ x, y, width, height }) =>
          pen
            .getImageData(x, y, width, height)
            .data.filter((red, at, data) => at % 4 === 0 && red > data[at + 1] + 20).length;
        return [redPixels(window.widgetBox), redPixels(pen.canvas.getBoundingClientRect())];
      });
      assert.deepEqual([covered, all > 0], [0, true]);
    });
  }

  it('the map follows Page Down after a click in it, and from a field in it', async () => {
    const { page } = await drive('/map/', { width: 1366, height: 650 });
    for (const [index, name] of ['Pause', 'Share', 'New session', 'Label'].entries()) {
      await clickWidget(page, name);
      await page.keyboard.press('PageDown');
      assert.equal(await page.textContent('#kicker'), `Stop ${index + 2} of 8`);
    }
  });
});
