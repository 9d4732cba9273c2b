import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { after, afterEach, before, describe, it } from 'node:test';
import { fileURLToPath } from 'node:url';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import { build } from 'esbuild';
import { launchChromium } from '../support/chromium.mjs';
import { Site } from '../support/site.mjs';

const CSP = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self' data:";
const MAX_IMAGE_BYTES = 524_288;

const ADAPTER_STUB = `import './real.js';
export function attach(options) {
  window.adapter = { options, states: [] };
  return { publishState: (state) => void window.adapter.states.push(state) };
}`;

const source = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

async function bundle(path) {
  const built = await build({ entryPoints: [source(path)], bundle: true, format: 'esm', write: false });
  return built.outputFiles[0].text;
}

const library = await bundle('adapter/src/map/index.ts');
const { MAP_PROFILE, registerMapTools } = await import(`data:text/javascript,${encodeURIComponent(library)}`);

async function serveMap() {
  const files = {
    '/map/': await readFile(source('examples/map/index.html')),
    '/map/map.css': await readFile(source('examples/map/map.css')),
    '/map/map.js': await bundle('examples/map/main.ts'),
    '/adapter/index.js': ADAPTER_STUB,
    '/adapter/real.js': await readFile(source('adapter/dist/index.js')),
    '/adapter/map.js': library,
  };
  return Site.start(files, { 'Content-Security-Policy': CSP });
}

const validator = new AjvJsonSchemaValidator();

function assertFits(schema, value) {
  const { valid, errorMessage } = validator.getValidator(schema)(value);
  assert.ok(valid, `${errorMessage} in ${JSON.stringify(value).slice(0, 500)}`);
}

function assertHas(actual, expected) {
  assert.deepEqual(actual, { ...actual, ...expected });
}

describe('registerMapTools', () => {
  const bounds = { west: 170, south: -10, east: -170, north: 10 };
  const view = { lon: 180, lat: 0, widthM: 2e6, altitudeM: 3e6, bounds };
  const viewPair = { getView: () => view, setView() {} };

  function register(driver, options) {
    const tools = {};
    const modelContext = { registerTool: async (tool) => (tools[tool.name] = tool.execute) };
    return { tools, ...registerMapTools(driver, { modelContext, ...options }) };
  }

  it('refuses a driver without the view pair, or with half a group', () => {
    const refusals = [
      [{}, /view group lacks getView and setView/],
      [{ ...viewPair, getClock() {} }, /clock group lacks setClock/],
      [{ ...viewPair, goToStop() {} }, /walkthroughs group lacks listWalkthroughs and currentStop/],
    ];
    for (const [driver, message] of refusals)
      assert.throws(() => register(driver), { name: 'TypeError', message });
  });

  it('gives the view pair two tools, and publishes what differs until it is aborted', async () => {
    const states = [];
    const stop = new AbortController();
    const publishState = (state) => states.push(state);
    const { tools, ready, changed } = register(viewPair, { publishState, signal: stop.signal });
    await ready;
    assert.deepEqual(Object.keys(tools), ['get_view', 'set_view']);
    changed();
    await tools.get_view({});
    assert.equal(states.length, 1);
    assertHas(states[0], { clock: null, walkthrough: null, observationId: null });

    assert.equal((await tools.set_view({ altitudeM: 5e6 })).profile, 'tabdock.map.v1');
    assert.equal(states.length, 2);
    stop.abort();
    await tools.set_view({ lat: 1 });
    assert.equal(states.length, 2);
  });

  it('finds features across the antimeridian', async () => {
    const listFeatures = () => [175, 0, -175].map((lon) => ({ lon, lat: 0 }));
    const { features } = await register({ ...viewPair, listFeatures }).tools.features_in_view({});
    assert.deepEqual(
      features.map(({ lon }) => lon),
      [175, -175],
    );
  });

  it('hides the base that another replaces', async () => {
    const layers = ['a', 'b'].map((id) => ({ id, kind: 'base', visible: id === 'a' }));
    const setLayer = (id, change) =>
      Object.assign(
        layers.find((layer) => layer.id === id),
        change,
      );
    await register({ ...viewPair, listLayers: () => layers, setLayer }).tools.set_layer({
      id: 'b',
      visible: true,
    });
    assert.deepEqual(
      layers.map(({ visible }) => visible),
      [false, true],
    );
  });
});

for (const native of [true, false]) {
  describe(`the map on ${native ? 'native WebMCP' : 'the polyfill'}`, () => {
    let site, browser, page;
    const problems = [];

    async function attempt(name, input) {
      const text = await page.evaluate(
        async ([name, input]) => {
          const tool = (await document.modelContext.getTools()).find((tool) => tool.name === name);
          return document.modelContext.executeTool(tool, input);
        },
        [name, input],
      );
      return JSON.parse(text);
    }

    /** Every answer is held to its tool's schema. */
    async function call(name, input = {}) {
      const result = await attempt(name, input);
      assertFits(MAP_PROFILE.tools[name].outputSchema, result);
      return result;
    }

    async function published() {
      const state = await page.evaluate(() => window.adapter.states.at(-1));
      assertFits(MAP_PROFILE.stateSchema, state);
      return state;
    }

    async function assertArrived(viewpoint, time, rest) {
      const [view, clock] = [await call('get_view'), await call('get_clock')];
      assertHas(view, viewpoint);
      assertHas(clock, { time, playing: false });
      assertHas(await published(), { view, clock, ...rest });
    }

    before(async () => {
      site = await serveMap();
      browser = await launchChromium({ native });
      page = await browser.newPage({ reducedMotion: 'reduce' });
      page.on('pageerror', (error) => problems.push(error.message));
      page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
      await page.goto(`${site.origin}/map/`);
      await page.waitForFunction(() => window.adapter?.states.length);
    });

    after(async () => {
      await browser?.close();
      site?.stop();
    });

    afterEach(() => assert.deepEqual(problems.splice(0), []));

    it('attaches with 14 tools, of which five write', async () => {
      const tools = await page.evaluate(async () =>
        (await document.modelContext.getTools()).map((tool) => [tool.name, tool.annotations.readOnlyHint]),
      );
      assert.equal(tools.length, 14);
      assert.deepEqual(
        tools.flatMap(([name, readOnly]) => (readOnly ? [] : name)),
        ['go_to_stop', 'set_clock', 'set_layer', 'set_view', 'view_from_observation'],
      );
      const { policy } = await page.evaluate(() => window.adapter.options);
      assert.deepEqual(policy, { invites: 'all', proposals: 'all' });
    });

    it('reaches every stop exactly, and each looks different', async () => {
      const pictures = new Set();
      for (const { id, stopCount } of (await call('list_walkthroughs')).walkthroughs) {
        for (let index = 0; index < stopCount; index++) {
          const stop = await call('get_stop', { walkthroughId: id, index });
          await call('set_clock', { playing: true });
          assert.deepEqual(await call('go_to_stop', { walkthroughId: id, index }), stop);
          const { observationId } = stop;
          await assertArrived(stop.view, stop.clock.time, {
            walkthrough: { id, stopIndex: index },
            observationId,
          });
          assert.equal(await page.textContent('#title'), stop.title);
          pictures.add((await call('capture_view', { maxWidthPx: 128 })).image.data);
        }
      }
      assert.equal(pictures.size, 14);
    });

    it('reaches every observation exactly', async () => {
      const { observations } = await call('list_observations');
      assert.equal(observations.length, 5);
      for (const { id } of observations) {
        await call('set_view', { lon: 1.45, lat: -41.35, widthM: 4000 });
        const { viewpoint, time, onScreen } = await call('get_observation', { id });
        assert.equal(onScreen, false);
        assert.equal((await call('view_from_observation', { id })).onScreen, true);
        await assertArrived(viewpoint, time, { observationId: id });
      }
    });

    it('filters observations and features', async () => {
      const query = { walkthroughId: 'rain-to-sea', from: '2031-03-20T13:00:00Z', limit: 1 };
      const { observations, ...counts } = await call('list_observations', query);
      assert.deepEqual([observations[0].id, counts], ['oxbow-photo', { total: 2, truncated: true }]);

      await call('go_to_stop', { walkthroughId: 'rain-to-sea', index: 0 });
      assertHas(await call('features_in_view', { kind: 'peak', limit: 1 }), { total: 2, truncated: true });
      await call('view_from_observation', { id: 'crater-sounding' });
      assert.deepEqual(
        (await call('features_in_view')).features.map(({ name }) => name),
        ['Mount Cinder', 'Kettle Lake'],
      );
    });

    it('captures in each format, with one base among the layers', async () => {
      await call('go_to_stop', { walkthroughId: 'rain-to-sea', index: 0 });
      assert.deepEqual(await call('set_layer', { id: 'rainfall', visible: true }), await call('list_layers'));
      for (const [format, signature] of Object.entries({ jpeg: '\xff\xd8', png: '\x89PNG', webp: 'RIFF' })) {
        const { image, text } = await call('capture_view', { format, maxWidthPx: 2048 });
        const bytes = atob(image.data);
        assert.equal(image.mimeType, `image/${format}`);
        assert.ok(bytes.startsWith(signature) && bytes.length <= MAX_IMAGE_BYTES);
        const visibleLayers = ['rainfall', 'rivers', 'towns', 'wind', 'night', 'names'];
        assert.deepEqual(JSON.parse(text), { view: await call('get_view'), visibleLayers });
      }
    });

    it('shrinks a capture that would pass the limit', async () => {
      const { image } = await page.evaluate(async () => {
        const { registerMapTools } = await import('/adapter/map.js');
        const canvas = new OffscreenCanvas(800, 800);
        const noise = new ImageData(800, 800);
        noise.data.set(noise.data.map(() => Math.random() * 256));
        canvas.getContext('2d').putImageData(noise, 0, 0);
        const tools = {};
        const modelContext = { registerTool: (tool) => (tools[tool.name] = tool) };
        registerMapTools({ getView: () => ({}), setView() {}, capture: () => canvas }, { modelContext });
        return tools.capture_view.execute({ format: 'png' });
      });
      const size = atob(image.data).length;
      assert.ok(size > MAX_IMAGE_BYTES / 4 && size <= MAX_IMAGE_BYTES, `${size} bytes`);
    });

    it('names the field of a bad argument, and changes nothing', async () => {
      const state = await published();
      const refusals = [
        ['set_view', { widthM: 9000, altitudeM: 9000 }, /widthM or altitudeM, not both/],
        ['set_view', { altitudeM: 9000 }, /^altitudeM is for globes/],
        ['set_view', { lat: 91 }, /^lat must be a number from -90 to 90/],
        ['set_view', { widthM: 10 }, /^widthM must be from 4000 to 150000/],
        ['set_view', { headingDeg: 90 }, /^headingDeg must be 0/],
        ['set_view', { zoom: 2 }, /^Unknown argument "zoom"/],
        ['set_view', {}, /^Give lon/],
        ['capture_view', { maxWidthPx: 63 }, /^maxWidthPx must be a whole number from 64 to 2048/],
        ['capture_view', { format: 'gif' }, /^format must be one of/],
        ['set_clock', { time: '2031-02-30T00:00:00Z' }, /^time must be a time/],
        ['set_clock', { time: '2031-03-20T09:00:00' }, /^time must be a time with its zone/],
        ['set_clock', { time: '2020-01-01T00:00:00Z' }, /^time must be from 2031-03-20/],
        ['set_clock', { playing: 'yes' }, /^playing must be true or false/],
        ['set_layer', { id: 'roads', visible: true }, /^Unknown id. This map has: relief, rainfall/],
        ['set_layer', { id: 'rainfall', visible: false }, /^visible cannot be false/],
        ['get_stop', {}, /^index is required/],
        ['go_to_stop', { index: 1.5 }, /^index must be a whole number/],
        ['go_to_stop', { index: 8, walkthroughId: 'rain-to-sea' }, /^index must be from 0 to 7/],
        ['go_to_stop', { index: 0, walkthroughId: 'x' }, /^Unknown walkthroughId/],
        ['list_observations', { from: '2031-03-21T00:00:00Z', to: '2031-03-20T00:00:00Z' }, /^from must not/],
        ['view_from_observation', { id: 'x' }, /^Unknown id/],
      ];
      await call('set_layer', { id: 'rainfall', visible: true });
      for (const [name, input, message] of refusals) {
        const result = await attempt(name, input);
        assert.equal(result.isError, true, `${name} accepted ${JSON.stringify(input)}`);
        assert.match(result.content[0].text, message);
      }
      assert.deepEqual(await published(), state);
    });

    it('publishes one state for a move, by tool or by key, also when it glides', async (t) => {
      await call('go_to_stop', { walkthroughId: 'rain-to-sea', index: 0 });
      await page.emulateMedia({ reducedMotion: 'no-preference' });
      t.after(() => page.emulateMedia({ reducedMotion: 'reduce' }));
      await page.evaluate(() => window.adapter.states.splice(0));
      const stop = await call('go_to_stop', { index: 1 });
      await assertArrived(stop.view, stop.clock.time);
      await page.keyboard.press('ArrowRight');
      await page.click('#previous');
      const indexes = await page.evaluate(() =>
        window.adapter.states.map((state) => state.walkthrough.stopIndex),
      );
      assert.deepEqual(indexes, [1, 2, 1]);
    });

    it('shows the same scene after a reload, and never publishes another', async () => {
      await call('go_to_stop', { walkthroughId: 'fire-and-waves', index: 3 });
      await call('view_from_observation', { id: 'crater-sounding' });
      await call('set_layer', { id: 'rainfall', visible: true });
      await call('set_layer', { id: 'names', opacity: 0.5 });
      await call('set_view', { widthM: 9000 });
      await call('set_clock', { time: '2031-03-20T20:00:00Z', rate: 60 });
      const scene = async () => [
        await published(),
        await call('list_layers'),
        await page.innerText('article'),
      ];
      const before = await scene();
      await page.reload();
      await page.waitForFunction(() => window.adapter?.states.length);
      assert.deepEqual(await scene(), before);
      assert.deepEqual(await page.evaluate(() => window.adapter.states[0]), before[0]);
    });

    it('follows a clicker, whichever control has the keyboard', async () => {
      await call('go_to_stop', { walkthroughId: 'rain-to-sea', index: 0 });
      for (const [index, control] of ['#lesson', '#time', '[type=radio]', 'article'].entries()) {
        await page.locator(control).first().focus();
        await page.keyboard.press('PageDown');
        assert.deepEqual((await published()).walkthrough, { id: 'rain-to-sea', stopIndex: index + 1 });
      }
    });

    it('fits every card in a small screen', async (t) => {
      const size = page.viewportSize();
      t.after(() => page.setViewportSize(size));
      const { walkthroughs } = await call('list_walkthroughs');
      const { observations } = await call('list_observations');
      const moves = [
        ...walkthroughs.flatMap(({ id, stopCount }) =>
          Array.from({ length: stopCount }, (_, index) => ['go_to_stop', { walkthroughId: id, index }]),
        ),
        ...observations.map(({ id }) => ['view_from_observation', { id }]),
      ];
      await page.setViewportSize(native ? { width: 1366, height: 650 } : { width: 1024, height: 600 });
      for (const move of moves) {
        await call(...move);
        const hidden = await page.$eval('article', (card) => card.scrollHeight - card.clientHeight);
        assert.equal(hidden, 0, JSON.stringify(move));
      }
    });

    it('publishes a drag, and a clock that runs to its end', async () => {
      const { lon } = await call('get_view');
      await page.mouse.move(900, 400);
      await page.mouse.down();
      await page.mouse.move(800, 400);
      await page.mouse.up();
      assert.ok((await published()).view.lon > lon);

      const { end } = await call('set_clock', { rate: 1e7, playing: true });
      await page.waitForFunction(() => !window.adapter.states.at(-1).clock.playing);
      assert.equal((await published()).clock.time, end);
    });
  });
}
