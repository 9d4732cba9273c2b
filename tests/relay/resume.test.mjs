// A room through the life of a tab, and of the relay.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { REVISIONS } from '../support/client.mjs';
import { useScene } from '../support/scene.mjs';
import { Tab } from '../support/tabs.mjs';
import { until } from '../support/wait.mjs';

describe('a room', () => {
  const scene = useScene();
  const isLinked = (state) => state.link === 'linked';

  for (const revision of REVISIONS) {
    it(`outlives a reload and a kill -9 of the relay, for a ${revision} client`, async () => {
      const { tab, call } = await scene.driven({}, revision);
      await tab.page.reload({ waitUntil: 'commit' });
      assert.equal((await call('write', { id: 'reloaded' })).outcome, 'ok');

      await scene.relay.kill('SIGKILL');
      await tab.when('the link to drop', (state) => state.link === 'reconnecting');
      await scene.relay.resume();
      await tab.when('a link', isLinked);
      assert.equal((await call('write', { id: 'restarted' })).outcome, 'ok');
      assert.equal((await tab.state()).pageId, tab.id);
    });
  }

  it("gives a write's result to a client that repeats its key after the relay died", async () => {
    const { tab, call } = await scene.driven();
    const write = () => call('write', { id: 'w', hold: true }, { idempotencyKey: 'key' });
    const lost = assert.rejects(write());
    await tab.started('w');
    await scene.relay.kill('SIGKILL');
    await lost;
    await tab.release('w');
    await scene.relay.resume();
    await tab.when('a link', isLinked);
    assert.deepEqual((await write()).json, { done: 'w' });
    assert.deepEqual(await tab.reported('start'), ['w']);
  });

  it('keeps a revocation that was made while the relay was down', async () => {
    const { tab, call } = await scene.driven();
    assert.equal((await scene.relay.kill('SIGTERM')).status, 0);
    assert.equal(await tab.act('revoke', 'driver'), true);
    await scene.relay.resume();
    await tab.when('a link', isLinked);
    assert.equal((await call('read')).outcome, 'not_attached');
  });

  it('answers outcome_unknown for a write that a reload cut short, and never runs it again', async () => {
    const { tab, call } = await scene.driven();
    const write = call('write', { id: 'cut', hold: true });
    await tab.started('cut');
    await tab.reload();
    assert.equal((await write).outcome, 'outcome_unknown');
    assert.equal((await call('write', { id: 'next' })).outcome, 'ok');
    assert.deepEqual(await tab.reported('start'), ['cut', 'next']);
  });

  it('holds a call for a tool that a reloaded page registers late', async () => {
    const { tab, call } = await scene.driven();
    await tab.reload();
    const calling = call('late');
    await call('read');
    await tab.page.evaluate(() => window.addTool('late', {}));
    assert.equal((await calling).outcome, 'ok');
    assert.equal((await call('never')).outcome, 'tool_not_found');
  });

  it('sleeps while its tab is frozen, and runs nothing on the thaw', async () => {
    const { tab, client, call } = await scene.driven();
    await tab.setLifecycle('frozen');
    const isAsleep = ({ page, state }) => page === tab.id && state === 'asleep';
    await until('it to sleep', async () => (await client.pages()).some(isAsleep));
    assert.match((await call('write', { id: 'frozen' })).text, /^page_asleep: .*front/);
    await tab.setLifecycle('active');
    await tab.when('a link', isLinked);
    assert.equal((await call('write', { id: 'thawed' })).outcome, 'ok');
    assert.deepEqual(await tab.reported('start'), ['thawed']);
  });

  it('is held while its tab visits another path', async () => {
    const { tab, call } = await scene.driven();
    await tab.page.goto(tab.page.url().replace('/?', '/elsewhere?'));
    const { pageId, held } = await tab.when('a link', (state) => isLinked(state) && state);
    assert.deepEqual([pageId, held, (await call('write')).outcome], [tab.id, 'moved', 'page_busy']);
    await tab.page.goBack({ waitUntil: 'commit' });
    await tab.when('a link', isLinked);
    assert.equal((await call('write')).outcome, 'ok');
  });

  it('stays with its own tab when that is duplicated', async () => {
    const { tab, call } = await scene.driven();
    await tab.reload();
    const opening = tab.page.waitForEvent('popup');
    // Like duplicating, this copies sessionStorage.
    await tab.page.evaluate(() => void window.open());
    const copy = await Tab.watch(await opening);
    await copy.page.goto(tab.page.url());
    const { pageId, roster } = await copy.when('a link', (state) => isLinked(state) && state);
    assert.notEqual(pageId, tab.id);
    assert.deepEqual(roster, []);

    await copy.page.close();
    assert.equal((await call('write', { id: 'w' })).outcome, 'ok');
    assert.deepEqual(await tab.reported('start'), ['w']);
  });
});
