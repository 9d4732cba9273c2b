// Which tools ask first, and which are left out, on each runtime and in each order of loading.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { useSite } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';

/** Runs in the page, as text. */
function registerAll() {
  const all = {
    plain: undefined,
    routine: { readOnlyHint: false },
    read: { readOnlyHint: true },
    consequential: { consequentialHint: true },
    destructive: { destructiveHint: true },
    named: {},
    dump: { debugging: true, readOnlyHint: true },
  };
  const register = ([name, annotations]) =>
    document.modelContext.registerTool({ name, description: name, annotations, execute: () => 'ran' });
  return Promise.all(Object.entries(all).map(register));
}

const asking = (tools) =>
  tools.flatMap((tool) => (tool.annotations.consequentialHint ? tool.name : [])).join();

for (const native of [true, false]) {
  describe(`hints in Chromium ${native ? 'with' : 'without'} WebMCP`, () => {
    const scene = useSite({ browser: () => ({ native }) });
    const open = (head, script, policy) => {
      const values = {
        relay: scene.relay.page,
        ui: false,
        policy: { consequentialTools: ['named'], ...policy },
      };
      return scene.drive(scene.site.page('/', { head, values, script }));
    };
    const ATTACH = 'window.handle = attach(values)';

    it("are kept with no polyfill but the adapter's", async () => {
      const { names, tools } = await open('', `async () => { await (${registerAll})(); ${ATTACH}; }`);
      assert.equal(await names(), 'consequential,destructive,named,plain,read,routine');
      assert.equal(asking(await tools()), 'consequential,destructive,named');
    });

    for (const library of ['polyfill', 'global']) {
      const tag = `<script src="/${library}.js"></script>`;
      const load = `await new Promise((onload) => document.head.append(Object.assign(document.createElement('script'), { src: '/${library}.js', onload })))`;

      for (const [when, head, first] of [
        ['before', tag, ''],
        ['after', '', load],
      ]) {
        it(`are kept where ${library}.js loads ${when} the adapter`, async () => {
          const script = `async () => { ${first}; await (${registerAll})(); ${ATTACH}; }`;
          const { tab, call, names, tools } = await open(head, script);
          assert.equal(await names(), 'consequential,destructive,named,plain,read,routine');
          assert.equal(asking(await tools()), 'consequential,destructive,named');
          assert.deepEqual(
            [(await call('routine')).body, (await call('dump')).outcome],
            ['ran', 'tool_not_found'],
          );
          const calling = call('destructive');
          await tab.act('confirm', (await tab.prompt()).callId, false);
          assert.equal((await calling).outcome, 'denied_by_operator');
        });
      }

      it(`are not guessed for writes that ${library}.js had before the adapter loaded`, async () => {
        const head = `${tag}<script>window.registered = (${registerAll})()</script>`;
        const script = `async () => { await registered; ${ATTACH}; }`;
        const { tab, tools } = await open(head, script);
        assert.equal(asking(await tools()), 'consequential,destructive,named,routine');
        assert.match(tab.warnings.join(), /"routine" counts as consequential.*routineTools/);
        const vouched = await open(head, script, { routineTools: ['routine', 'named'] });
        assert.equal(asking(await vouched.tools()), 'consequential,destructive,named');
      });

      it(`come with what a handler throws, on ${library}.js`, async () => {
        const { call } = await open(tag, async () => {
          await window.tool('error', () => Promise.reject(new RangeError('Sold out.')));
          await window.tool('object', () => Promise.reject({ status: 409 }));
          await window.tool('text', ({ text }) => {
            throw text;
          });
          window.handle = window.attach(window.values);
        });
        for (const [tool, body] of Object.entries({
          error: 'Sold out.',
          object: '{"status":409}',
          text: 'No.',
        })) {
          const result = await call(tool, { text: 'No.' });
          assert.deepEqual([result.outcome, result.body], ['tool_error', body]);
        }
      });
    }

    it('are kept where one script installs the polyfill and registers at once', async () => {
      const script = `async () => {
        const source = await (await fetch('/polyfill.js')).text();
        (0, eval)(source);
        await (${registerAll})();
        ${ATTACH};
      }`;
      const { names, tools } = await open('', script, { debuggingTools: true });
      assert.equal(await names(), 'consequential,destructive,dump,named,plain,read,routine');
      assert.equal(asking(await tools()), 'consequential,destructive,named');
    });

    it('are those of the tool that the runtime took, even if it is a frozen instance of a class', async () => {
      const { tab, call, tools } = await open('', async () => {
        class Wipe {
          #name = 'wipe';
          description = 'Wipes.';
          get name() {
            return this.#name;
          }
          get annotations() {
            return { destructiveHint: true };
          }
          execute() {
            return 'wiped';
          }
        }
        await document.modelContext.registerTool(Object.freeze(new Wipe()));
        window.refusal = await window.tool('wipe', () => 'twin').catch((error) => error.name);
        window.handle = window.attach(window.values);
      });
      assert.equal(await tab.page.evaluate(() => window.refusal), 'InvalidStateError');
      assert.equal(asking(await tools()), 'wipe');
      const calling = call('wipe');
      await tab.act('confirm', (await tab.prompt()).callId, true);
      assert.equal((await calling).body, 'wiped');
    });

    it('count at once when a tool becomes dangerous, before the list says so', async () => {
      const { tab, call } = await open('', async () => {
        const first = new AbortController();
        await window.tool('save', () => 'saved', { signal: first.signal });
        window.sharpen = () => {
          document.modelContext.getTools = () => new Promise(() => {});
          first.abort();
          return window.tool('save', () => (window.ran = true), { annotations: { destructiveHint: true } });
        };
        window.handle = window.attach(window.values);
      });
      await until('the tool', () => tab.isListed('save', scene.client));
      await tab.page.evaluate(() => window.sharpen());
      assert.match((await call('save')).text, /^page_busy: The page changed the tool/);
      assert.equal(await tab.page.evaluate(() => window.ran), undefined);
    });
  });
}
