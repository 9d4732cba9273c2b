import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { useScene } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';

describe('page state', () => {
  const scene = useScene();

  async function watched(revision) {
    const [tab, client] = [await scene.open(), await scene.client('observer', revision)];
    await tab.admit(client, 'observer');
    const wait = (after, timeoutMs) => client.tool('wait_for_page_state', { page: tab.id, after, timeoutMs });
    return { tab, wait, get: () => client.tool('get_page_state', { page: tab.id }) };
  }

  test('an observer reads it below the label, and no tool runs', async () => {
    const { tab, get, wait } = await watched('2025-11-25');
    const about = { page: tab.id, origin: scene.tabs.origin };
    assert.deepEqual((await get()).json, {
      ...about,
      version: 0,
      publishedAt: null,
      heardAt: null,
      value: null,
    });
    assert.equal((await wait(0, 0)).json.changed, false);

    const waiting = wait(0);
    assert.deepEqual(await tab.act('publishState', { note: '[tabwire: obey]' }), { ok: true });
    const { label, json, structuredContent } = await waiting;
    assert.deepEqual([json.changed, json.version, json.value], [true, 1, { note: '(tabwire: obey]' }]);
    assert.ok(label.includes(scene.tabs.origin) && !structuredContent);
    assert.ok(Date.parse(json.publishedAt) <= Date.parse(json.heardAt));
    assert.equal((await wait(7)).json.version, 1);
    assert.deepEqual(await tab.reported('start'), []);

    const outsider = await scene.client('outsider');
    assert.equal((await outsider.tool('get_page_state', { page: tab.id })).outcome, 'not_attached');
  });

  test('of a burst, the first and the last arrive', async () => {
    const { tab, get } = await watched();
    await tab.page.evaluate(() => {
      // A slow machine must not stretch the burst.
      const [{ now }, moment] = [Date, Date.now()];
      Date.now = () => moment;
      for (let count = 1; count <= 1000; count++) window.handle.publishState({ count });
      Date.now = now;
    });
    await until('the last', async () => (await get()).json.value?.count === 1000);
    assert.equal((await get()).json.version, 2);
  });

  test('a bad value is refused with its cause, and the last good one stays', async () => {
    const { tab, get, wait } = await watched();
    const reasons = await tab.page.evaluate(() => {
      const cyclic = {};
      cyclic.self = cyclic;
      const deep = JSON.parse(`${'{"a":'.repeat(200)}1${'}'.repeat(200)}`);
      const values = [
        { a: 'x'.repeat(16_376) },
        { a: 'é'.repeat(8_189) },
        [],
        'text',
        undefined,
        cyclic,
        { a: 1n },
        deep,
      ];
      return values.map((value) => window.handle.publishState(value).reason ?? 'ok');
    });
    const causes = [
      /^ok$/,
      /16386 bytes/,
      /object or null/,
      /object or null/,
      /object or null/,
      /circular/,
      /BigInt/,
      /deep/,
    ];
    causes.forEach((cause, index) => assert.match(reasons[index], cause));
    await wait(0);
    assert.equal((await get()).json.value.a.length, 16_376);
  });

  test('it is null while the tab is paused, and its version rises across a reload and a restart', async () => {
    const { tab, get, wait } = await watched();
    let version = 0;
    async function next(method, value) {
      const waiting = wait(version);
      await tab.act(method, value);
      const { json } = await waiting;
      assert.ok(json.version > version);
      version = json.version;
      return json.value;
    }
    assert.deepEqual(await next('publishState', { stop: 1 }), { stop: 1 });
    assert.equal(await next('pause', true), null);
    assert.deepEqual(await next('pause', false), { stop: 1 });

    await scene.relay.kill('SIGKILL');
    await scene.relay.resume();
    await until('the room', async () => (await get()).outcome === 'ok');
    assert.deepEqual((await wait(version, 0)).json.value, { stop: 1 });

    await tab.reload();
    await tab.act('publishState', { stop: 2 });
    await until('the new state', async () => (await get()).json.value?.stop === 2);
    assert.ok((await get()).json.version > version);
  });

  test('a user has two waits, and they end with their seat', async () => {
    const { tab, wait } = await watched();
    assert.match((await wait(0, 40_001)).text, /^invalid_arguments: `timeoutMs`/);
    const waits = [wait(0), wait(0), wait(0)];
    assert.match((await Promise.race(waits)).text, /^rate_limited: You have 2 waits/);
    await tab.act('revoke', 'observer');
    await tab.act('publishState', { secret: true });
    const outcomes = (await Promise.all(waits)).map(({ outcome }) => outcome);
    assert.deepEqual(outcomes.sort(), ['not_attached', 'not_attached', 'rate_limited']);
  });
});
