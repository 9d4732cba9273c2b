// The same page on each WebMCP runtime.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { useSite } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const text = (...texts) => ({ content: texts.map((text) => ({ type: 'text', text })) });
const attachOnly = () => (window.handle = window.attach(window.values));

for (const native of [true, false]) {
  describe(`Chromium ${native ? 'with' : 'without'} WebMCP`, () => {
    const scene = useSite({ browser: () => ({ native }) });
    const values = (policy) => ({
      relay: scene.relay.page,
      ui: false,
      policy: { consequential: 'allow', imageTools: ['picture'], ...policy },
    });

    for (const library of ['polyfill', 'global']) {
      const head = `<script src="/${library}.js"></script>`;
      const open = (script, body) =>
        scene.drive(scene.site.page('/', { head, body, values: values(), script }));

      it(`and ${library}.js reads results in MCP's form, and leaves others as they are`, async () => {
        const { call } = await open(async () => {
          for (const name of ['echo', 'picture']) await window.tool(name, ({ result }) => result);
          window.handle = window.attach(window.values);
        });
        const image = { content: [{ type: 'image', mimeType: 'image/png', data: PIXEL }] };
        const cases = [
          [text('one', 'two'), 'ok', 'one\ntwo'],
          [{ ...text('{ "n": 1 }'), structuredContent: { n: 1 }, isError: false }, 'ok', '{ "n": 1 }'],
          [{ ...text('One.'), structuredContent: { n: 1 } }, 'ok', 'One.\n{"n":1}'],
          [{ ...text('Sold out.'), isError: true }, 'tool_error', 'Sold out.'],
          ...[{ content: 'An article' }, { ...text('a'), id: 7 }, image].map((it) => [
            it,
            'ok',
            JSON.stringify(it),
          ]),
        ];
        for (const [result, ...expected] of cases) {
          const { outcome, body } = await call('echo', { result });
          assert.deepEqual([outcome, body], expected);
        }
        const [{ page }] = (await scene.client.pages()).filter(({ state }) => state === 'awake');
        const input = { page, tool: 'picture', arguments: { result: image } };
        const { content } = await scene.client.sdk.callTool({ name: 'call_page_tool', arguments: input });
        assert.equal(content.find(({ type }) => type === 'image').data, PIXEL);
      });

      it(`and ${library}.js fills in a form, and waits for one that a person must submit`, async () => {
        const form = (name, more) =>
          `<form toolname="${name}" tooldescription="d" ${more}><input name="who"><button id="${name}">Go</button></form>`;
        const { tab, call, names } = await open(
          () => {
            document.addEventListener('submit', (event) => {
              event.preventDefault();
              event.respondWith(Promise.resolve(`Hello, ${event.target.who.value}`));
            });
            window.handle = window.attach(window.values);
          },
          form('ask', '') + form('greet', 'toolautosubmit'),
        );
        await until('the forms', async () => (await names()) === 'ask,greet');
        assert.equal((await call('greet', { who: 'one' })).body, 'Hello, one');
        const asking = call('ask', { who: 'two' });
        await tab.page.waitForFunction(() => document.forms[0].who.value === 'two');
        await tab.page.click('#ask');
        // The polyfill loses the response to a person's click.
        assert.equal((await asking).body, native ? 'Hello, two' : 'The form was submitted.');
      });

      it(`and ${library}.js does not pass a form that was sent and then reset for one that failed`, async () => {
        const { call, names } = await open(() => {
          document.addEventListener('submit', (event) => {
            event.preventDefault();
            event.respondWith(new Promise((done) => setTimeout(done, 100, 'The form was submitted.')));
            event.target.reset();
          });
          window.handle = window.attach(window.values);
        }, '<form toolname="save" tooldescription="d" toolautosubmit><input name="who"><button></button></form>');
        await until('the form', async () => (await names()) === 'save');
        assert.match((await call('save', { who: 'one' })).body, /The form was submitted/);
      });

      it(`and ${library}.js answers for a write that unregisters itself, and runs the next`, async () => {
        const { tab, call } = await open(async () => {
          const once = new AbortController();
          const execute = async () => {
            once.abort();
            await new Promise((done) => setTimeout(done, 100));
            return (window.ended = { done: true });
          };
          await window.tool('once', execute, { signal: once.signal });
          await window.tool('next', () => window.ended);
          window.handle = window.attach(window.values);
        });
        assert.deepEqual((await call('once')).json, { done: true });
        assert.deepEqual((await call('next')).json, { done: true });
        assert.deepEqual(tab.errors, []);
      });

      it(`and ${library}.js may arrive after the adapter`, async () => {
        const tab = await scene.visit(scene.site.page('/', { values: values(), script: attachOnly }));
        await tab.when('a start', (state) => (native ? state.pageId : /no WebMCP/.test(state.error)));
        await tab.page.addScriptTag({ url: `/${library}.js` });
        await tab.page.evaluate(() => window.tool('late', () => 'here'));
        tab.id = await tab.when('a link', (state) => state.error === null && state.pageId);
        await tab.admit(scene.client);
        await until('the tool', () => tab.isListed('late', scene.client));
        assert.equal((await scene.client.call(tab.id, 'late')).body, 'here');
      });
    }

    it('still takes a tool for consequential when global.js comes later and drops its hint', async () => {
      const { tab, call, names } = await scene.drive(
        scene.site.page('/', {
          head: '<script src="/polyfill.js"></script>',
          values: values({ consequential: 'deny' }),
          script: async () => {
            window.risky = (name) =>
              window.tool(name, () => 'ran', { annotations: { consequentialHint: true } });
            await window.risky('early');
            window.handle = window.attach(window.values);
          },
        }),
      );
      await tab.page.addScriptTag({ url: '/global.js' });
      await tab.page.evaluate(() => window.risky('late'));
      await until('the tool', async () => (await names()) === 'early,late');
      const outcomes = [(await call('early')).outcome, (await call('late')).outcome];
      assert.deepEqual(outcomes, ['denied_by_operator', 'denied_by_operator']);
    });

    if (!native) {
      it('says that a result is lost if its tool is older than the adapter, and goes while it runs', async () => {
        const register = `const once = new AbortController();
          const execute = () => (queueMicrotask(() => once.abort()), new Promise(() => {}));
          document.modelContext.registerTool({ name: 'once', description: 'Once.', execute }, once);`;
        const head = `<script src="/polyfill.js"></script><script>${register}</script>`;
        const { tab, call } = await scene.drive(
          scene.site.page('/', { head, values: values(), script: attachOnly }),
        );
        assert.deepEqual([(await call('once')).outcome, tab.errors], ['outcome_unknown', []]);
      });
      return;
    }

    it("tells frames' tools of one name apart, and drops those of a frame that goes", async () => {
      for (const name of ['one', 'two'])
        scene.site.page(`/${name}`, { script: () => window.tool('save', () => location.pathname) });
      const { tab, call, names, tools } = await scene.drive(
        scene.site.page('/top', {
          body: '<iframe src="/one"></iframe><iframe src="/two"></iframe>',
          values: values({ consequentialTools: ['save'] }),
          script: async () => {
            await window.tool('save', () => location.pathname);
            window.handle = window.attach(window.values);
          },
        }),
      );
      await until('the frames', async () => (await names()) === 'save,save_2,save_3');
      assert.ok((await tools()).every((tool) => tool.annotations.consequentialHint));
      const [top, second, third] = await Promise.all(['save', 'save_2', 'save_3'].map((name) => call(name)));
      assert.deepEqual([top.body, [second.body, third.body].sort()], ['/top', ['/one', '/two']]);

      await tab.page.evaluate((src) => document.querySelector(`[src="${src}"]`).remove(), second.body);
      await until('its tool to go', async () => (await names()) === 'save,save_3');
      assert.equal((await call('save_3')).body, third.body);
    });

    it('offers the good tools among bad ones, and says which it left out', async () => {
      const { tab, call, names } = await scene.drive(
        scene.site.page('/', {
          values: values(),
          script: () => {
            const cyclic = {};
            cyclic.self = cyclic;
            const tools = [
              null,
              { description: 'No name' },
              { name: 'bad name' },
              { name: 'cyclic', inputSchema: cyclic },
              { name: 'good', title: 7 },
              { name: 'listed', inputSchema: [] },
              { name: 'text', inputSchema: '{"type":"object"}' },
            ];
            const modelContext = { getTools: async () => tools, executeTool: async ({ name }) => name };
            window.handle = window.attach({ ...window.values, modelContext });
          },
        }),
      );
      assert.equal(await names(), 'good,listed,text');
      for (const name of ['good', 'listed', 'text']) assert.equal((await call(name)).body, name);
      for (const name of ['bad name', 'cyclic'])
        assert.ok(tab.warnings.some((warning) => warning.includes(`"${name}" is left out`)));
    });
  });
}
