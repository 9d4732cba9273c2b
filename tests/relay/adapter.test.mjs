// The adapter's two entries, as a page's author uses them.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { useScene } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';
import { widgetText } from '../support/widget.mjs';

for (const native of [true, false]) {
  describe(`the adapter on ${native ? 'native WebMCP' : 'the polyfill'}`, () => {
    const scene = useScene({ native });

    it('works from one script tag, which publishes its state and not its handle', async () => {
      const [{ page }, client] = [await scene.tabs.openBare(), await scene.client('reader')];
      await page.evaluate((relay) => {
        document.addEventListener('tabwire:state', ({ detail }) => (window.detail = detail));
        const script = Object.assign(document.createElement('script'), { src: '/adapter/tabwire.js' });
        Object.assign(script.dataset, { relay, autoApprove: 'observer', consequentialTools: 'wipe, write' });
        document.body.append(script);
      }, scene.relay.page);
      const state = await until('a code', () => page.evaluate(() => window.detail?.pairing && window.detail));
      assert.deepEqual(state.policy.consequentialTools, ['wipe', 'write']);
      assert.ok(await page.evaluate(() => Object.isFrozen(window.detail) && !('approve' in window.detail)));
      assert.ok((await widgetText(page)).includes(state.pairing.code));

      await client.tool('pair_page', { code: state.pairing.code });
      for (const input of [{}, undefined]) {
        assert.deepEqual((await client.call(state.pageId, 'read', input)).json, { done: null });
      }
    });

    it('keeps the write lock for a handler whose tool is unregistered while it runs', async () => {
      const { tab, client, call } = await scene.driven();
      await tab.addTool('checkout', client);
      const first = call('checkout', { id: 'first', hold: true });
      await tab.started('first');
      await tab.page.evaluate(() => window.removeTool('checkout'));
      await until('the tool to go', async () => !(await tab.isListed('checkout', client)));
      const second = call('write', { id: 'second' });
      await call('read');
      await tab.release('first');
      assert.deepEqual([(await first).json, (await second).json], [{ done: 'first' }, { done: 'second' }]);
      assert.deepEqual(
        (await tab.history()).filter(({ id }) => id).map(({ event, id }) => `${event} ${id}`),
        ['start first', 'end first', 'start second', 'end second'],
      );
    });

    it('merges a flood of tool changes, and keeps its link', async () => {
      const { tab, client } = await scene.driven();
      const code = await tab.code();
      await tab.page.evaluate(async () => {
        for (let round = 0; round < 400; round++) {
          await window.addTool('flicker', {});
          window.removeTool('flicker');
          await new Promise((done) => setTimeout(done));
        }
      });
      await tab.addTool('last', client);
      assert.equal(await tab.code(), code, 'a new link would have brought a new code');
    });

    it("reports a handler's exception as the tool's error, and lists the call", async () => {
      const { tab, client, call } = await scene.driven();
      await tab.page.evaluate(() =>
        window.addTool('boom', {}, { execute: () => Promise.reject(new Error('Bang')) }),
      );
      await until('the tool', async () =>
        (await client.tool('list_page_tools', { page: tab.id })).text.includes('boom'),
      );
      const { outcome, label, body } = await call('boom');
      assert.deepEqual([outcome, label.endsWith('tool boom]')], ['tool_error', true]);
      // Chromium loses the message.
      assert.match(body, native ? /\w/ : /Bang/);
      const [line] = (await tab.state()).activity;
      assert.deepEqual([line.tool, line.outcome, line.caller.name], ['boom', 'tool_error', 'driver']);
    });
  });
}

describe('attach', () => {
  const scene = useScene();

  it('throws a TypeError that names a bad or misspelt option', async () => {
    const [{ page }, relay] = [await scene.tabs.openBare(), scene.relay.page];
    const cases = [
      [undefined, 'relay'],
      [{ relay: 'https://relay.test/page' }, 'relay'],
      [{ relay, polcy: {} }, 'polcy'],
      [{ relay, ui: { start: 'closed' } }, 'ui.start'],
      [{ relay, ui: { title: 'Notes' } }, 'ui.title'],
      [{ relay, policy: { maxDrivers: 0 } }, 'policy.maxDrivers'],
      [{ relay, policy: { autoapprove: 'observer' } }, 'policy.autoapprove'],
      [{ relay, policy: { toolTimeouts: { read: 601 } } }, 'policy.toolTimeouts'],
    ];
    for (const [options, field] of cases) {
      const attaching = page.evaluate((options) => void window.attach(options), options);
      await assert.rejects(attaching, new RegExp(`TypeError: Tabwire: ${field} `));
    }
  });

  it('says what to check when the relay does not take the link', async () => {
    const tab = await scene.tabs.attach(scene.relay.page.replace('/page', '/nowhere'));
    assert.match(await tab.when('an error', (state) => state.error), /Cannot reach the relay.*URL/);
  });

  it('returns false when there is nothing to act on, and stops telling a listener that left', async () => {
    const tab = await scene.open();
    const idle = [
      ['approve', 'none', 'driver'],
      ['deny', 'none'],
      ['confirm', 'none', true],
      ['setRole', 'none', 'driver'],
      ['revoke', '*'],
      ['pause', false],
    ];
    for (const action of idle) assert.equal(await tab.act(...action), false, action[0]);

    const seen = await tab.page.evaluate(async () => {
      const seen = new Set();
      const leave = window.handle.on('state', ({ paused }) => seen.add(paused));
      await window.handle.pause(true);
      leave();
      await window.handle.pause(false);
      return [...seen];
    });
    assert.deepEqual(seen, [true]);
  });
});
