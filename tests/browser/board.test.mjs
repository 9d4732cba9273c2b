import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { after, afterEach, before, beforeEach, describe, it } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { launchChromium } from '../support/chromium.mjs';
import { Site } from '../support/site.mjs';

const CSP =
  "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self' data:; frame-ancestors 'none'";

// Takes WebMCP from the real adapter, and records what `attach` is given.
const ADAPTER_STUB = `import './real.js';
export function attach(options) {
  return { on: (_, listener) => (window.adapter = { options, listener }) };
}`;

const source = (name) => fileURLToPath(new URL(`../../examples/board/${name}`, import.meta.url));

async function serveBoard() {
  const bundle = await build({ entryPoints: [source('main.ts')], bundle: true, format: 'esm', write: false });
  const files = {
    '/demo/': await readFile(source('index.html')),
    '/demo/board.css': await readFile(source('board.css')),
    '/demo/board.js': bundle.outputFiles[0].text,
    '/adapter/index.js': ADAPTER_STUB,
    '/adapter/real.js': await readFile(source('../../adapter/dist/index.js')),
  };
  return Site.start(files, { 'Content-Security-Policy': CSP });
}

const overlap = (a, b) =>
  2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;

for (const native of [true, false]) {
  describe(`the board on ${native ? 'native WebMCP' : 'the polyfill'}`, () => {
    let site, host, browser, page, problems;

    const ready = () => page.waitForFunction(() => window.adapter);
    const pixels = () => page.evaluate(() => document.querySelector('canvas').toDataURL());
    const frames = (count) =>
      page.evaluate(async (left) => {
        while (left--) await new Promise(requestAnimationFrame);
      }, count);

    async function call(name, input = {}) {
      const text = await page.evaluate(
        async ([name, input]) => {
          const tool = (await document.modelContext.getTools()).find((tool) => tool.name === name);
          return document.modelContext.executeTool(tool, input);
        },
        [name, input],
      );
      return JSON.parse(text);
    }

    async function assertRefused(name, input, message) {
      const result = await call(name, input);
      assert.equal(result.isError, true, `${name} accepted ${JSON.stringify(input)}`);
      assert.match(result.content[0].text, message);
    }

    before(async () => {
      site = await serveBoard();
      host = `127.0.0.1:${site.port}`;
      browser = await launchChromium({ native });
    });

    after(async () => {
      await browser?.close();
      site?.stop();
    });

    beforeEach(async () => {
      page = await browser.newPage({ reducedMotion: 'reduce' });
      problems = [];
      page.on('pageerror', (error) => problems.push(error.message));
      page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
      await page.goto(`http://${host}/demo/`);
      await ready();
    });

    afterEach(async () => {
      await page.close();
      assert.deepEqual(problems, []);
    });

    it('registers six tools, and attaches', async () => {
      const found = await page.evaluate(async () => ({
        native: String(document.modelContext.getTools).includes('[native code]'),
        tools: (await document.modelContext.getTools()).map(({ name, description, annotations }) => ({
          name,
          description,
          ...annotations,
        })),
        options: window.adapter.options,
      }));
      const names = (keep) => found.tools.filter(keep).map((tool) => tool.name);
      assert.equal(found.native, native);
      assert.deepEqual(
        names((tool) => tool.readOnlyHint),
        ['get_view', 'list_items'],
      );
      assert.deepEqual(
        names((tool) => !tool.readOnlyHint),
        ['add_item', 'clear_board', 'highlight_item', 'move_view'],
      );
      assert.deepEqual(
        names((tool) => tool.consequentialHint),
        ['clear_board'],
      );
      assert.deepEqual(
        names((tool) => tool.description.length > 1000),
        [],
        'the relay would cut these',
      );
      assert.deepEqual(found.options, { relay: `ws://${host}/page`, account: false });
    });

    it('finds a free, visible spot for an item that has only a label', async () => {
      const added = [];
      for (let count = 1; count <= 20; count++) {
        const item = await call('add_item', { label: `Note ${count}` });
        assert.ok(!added.some((other) => overlap(item, other)));
        assert.ok((await call('get_view')).visibleIds.includes(item.id));
        added.push(item);
      }
      assert.deepEqual(await call('list_items'), { items: added });
    });

    it('draws every shape, and lists it as text for screen readers', async () => {
      const markup = '<img src=x>';
      const requests = [
        ...['note', 'rectangle', 'ellipse', 'text', 'frame'].map((shape) => ({ label: markup, shape })),
        { label: 'next', from: 'item-1', to: 'item-2' },
      ];
      for (const request of requests) {
        await frames(2);
        const before = await pixels();
        assert.equal((await call('add_item', { ...request, color: 'teal' })).shape, request.shape ?? 'arrow');
        await frames(2);
        assert.ok((await pixels()) !== before, `nothing was drawn for ${JSON.stringify(request)}`);
      }
      const rows = await page
        .getByRole('list', { name: 'Items on the board' })
        .locator('li')
        .allTextContents();
      assert.equal(rows.length, requests.length);
      assert.equal(rows[0], `${markup} (teal note)`);
      assert.equal(rows.at(-1), `Arrow from ${markup} to ${markup}: next`);
    });

    it('makes an item tall enough for its label', async () => {
      const item = await call('add_item', { label: 'w'.repeat(200), x: 5, y: -5, width: 100, height: 40 });
      assert.deepEqual([item.x, item.y, item.width], [5, -5, 100]);
      assert.ok(item.height > 200);
    });

    it('moves the view, and brings a highlighted item back into it', async () => {
      const { id } = await call('add_item', { label: 'Here', x: 0, y: 0 });
      const away = await call('move_view', { x: 5000, y: -300, zoom: 2 });
      assert.deepEqual([away.x, away.y, away.zoom, away.visibleIds], [5000, -300, 2, []]);
      assert.deepEqual(await call('get_view'), away);
      assert.deepEqual((await call('move_view', { fit: true })).visibleIds, [id]);

      await call('move_view', { x: 5000 });
      await call('highlight_item', { id });
      const back = await call('get_view');
      assert.deepEqual([back.visibleIds, back.highlightedId], [[id], id]);
      await page.mouse.click(50, 300);
      assert.equal((await call('get_view')).highlightedId, null);
    });

    it('shows every item after Fit, however far apart they are', async () => {
      const ids = [];
      for (const [x, y] of [
        [0, 0],
        [30_000, 0],
        [-100_000, 100_000],
        [100_000, -100_000],
      ]) {
        ids.push((await call('add_item', { label: 'Far', color: 'red', x, y })).id);
        await page.getByRole('button', { name: 'Fit' }).click();
        assert.deepEqual((await call('get_view')).visibleIds, ids);
        await frames(2);
        const redPixels = await page.evaluate(() => {
          const canvas = document.querySelector('canvas');
          const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
          return data.filter((red, at) => at % 4 === 0 && red > data[at + 1] + 20).length;
        });
        assert.ok(redPixels > 100 * ids.length, `${redPixels} pixels for ${ids.length} items`);
      }
    });

    it('keeps the view across a reload', async () => {
      await call('add_item', { label: 'Here' });
      const view = await call('move_view', { x: 40, y: -30, zoom: 2 });
      await page.reload();
      await ready();
      assert.deepEqual(await call('get_view'), view);
    });

    it('pans and zooms by pointer, keyboard and toolbar', async () => {
      await call('add_item', { label: 'Here' });
      await page.mouse.move(100, 300);
      await page.mouse.down();
      await page.mouse.move(150, 330);
      await page.mouse.up();
      await page.keyboard.press('ArrowRight');
      await page.getByRole('button', { name: 'Zoom in' }).click();
      const { x, y, zoom } = await call('get_view');
      assert.deepEqual([x, y, zoom], [30, -30, 1.25]);
    });

    it('keeps items across a reload until they are cleared, and never reuses an id', async () => {
      const item = await call('add_item', { label: 'Keep me' });
      await page.reload();
      await ready();
      assert.deepEqual(await call('list_items'), { items: [item] });
      assert.deepEqual(await call('clear_board'), { removed: 1 });
      assert.equal(await page.locator('#outline li').count(), 0);
      await page.reload();
      await ready();
      assert.deepEqual(await call('list_items'), { items: [] });
      assert.notEqual((await call('add_item', { label: 'New' })).id, item.id);
    });

    it('says what is wrong with bad input, and changes nothing', async () => {
      const { id: from } = await call('add_item', { label: 'A' });
      const { id: to } = await call('add_item', { label: 'B' });
      const { id: arrow } = await call('add_item', { label: '', from, to });
      for (const [name, input, message] of [
        ['add_item', {}, /label is required/],
        ['add_item', { label: ' ' }, /empty only on an arrow/],
        ['add_item', { label: 7 }, /label must be text/],
        ['add_item', { label: 'x'.repeat(201) }, /at most 200/],
        ['add_item', { label: 'C', color: 'mauve' }, /color must be one of yellow/],
        ['add_item', { label: 'C', constructor: 1 }, /Unknown argument "constructor"/],
        ['add_item', { label: 'C', x: 1 }, /both x and y/],
        ['add_item', { label: 'C', shape: 'note', from, to }, /only for the shape arrow/],
        ['add_item', { label: '', from }, /needs from and to/],
        ['add_item', { label: '', from, to: from }, /two different items/],
        ['add_item', { label: '', from, to: arrow }, /another arrow/],
        ['add_item', { label: '', from, to: 'nope' }, /No item has the id "nope"/],
        ['highlight_item', { id: 'nope' }, /No item has the id "nope"/],
        ['move_view', {}, /Give x, y, zoom or fit/],
        ['move_view', { zoom: 0 }, /zoom must be a number from 0.0005 to 4/],
        ['move_view', { fit: 'yes' }, /true or false/],
        ['clear_board', { id: from }, /Unknown argument "id"/],
      ]) {
        await assertRefused(name, input, message);
      }
      assert.equal((await call('get_view')).itemCount, 3);
    });

    it('refuses an item once the board is full', async () => {
      await page.evaluate(async () => {
        const tool = (await document.modelContext.getTools()).find(({ name }) => name === 'add_item');
        const input = { label: 'Filler' };
        await Promise.all(Array.from({ length: 300 }, () => document.modelContext.executeTool(tool, input)));
      });
      await assertRefused('add_item', { label: 'One more' }, /full at 300 items/);
    });

    it('stops drawing once a change has played out', async () => {
      await page.emulateMedia({ reducedMotion: 'no-preference' });
      const { id } = await call('add_item', { label: 'Far', x: 3000, y: 0 });
      await call('highlight_item', { id });
      // Each draw sets the canvas's size, so ten frames without that are ten frames at rest.
      await page.evaluate(async () => {
        let quietFrames = 0;
        new MutationObserver(() => (quietFrames = 0)).observe(document.querySelector('canvas'), {
          attributes: true,
        });
        void (async () => {
          while (++quietFrames < 10) await new Promise(requestAnimationFrame);
          window.atRest = true;
        })();
      });
      await page.waitForFunction(() => window.atRest);
    });

    it('guides a newcomer with the live code, while the board is empty', async () => {
      const guide = page.locator('#guide');
      const publish = (changes) =>
        page.evaluate((state) => window.adapter.listener(state), {
          pairing: { code: 'AB12C-DE34F' },
          roster: [],
          pendingRequests: [],
          error: null,
          ...changes,
        });
      await publish({});
      assert.match(await guide.innerText(), /Pair with AB12C-DE34F,[^]*tabwire pair AB12C-DE34F/);
      await publish({ pendingRequests: [{}] });
      assert.equal(await guide.locator('.done').count(), 1);
      const currentStep = () => guide.locator('[aria-current] h3').innerText();
      assert.equal(await currentStep(), 'Click Allow as driver');
      await publish({ roster: [{ role: 'observer' }] });
      assert.equal(await currentStep(), 'Click Make driver');
      await publish({ roster: [{ role: 'driver' }] });
      assert.equal(await guide.locator('.done').count(), 2);

      await call('add_item', { label: 'Hello' });
      await guide.waitFor({ state: 'hidden' });
      await call('clear_board');
      await guide.waitFor({ state: 'visible' });
    });
  });
}
