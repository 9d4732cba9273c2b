// Whatever waits runs only on the tool as it was described, and only at the place where it was asked.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { connect, YES } from '../support/client.mjs';
import { useScene } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';

const MOVED = /page_busy: The page moved/;
const CHANGED = /page_busy: The page changed the tool/;
const RAN = /"done":"it"/;

const redescribe = (more) => `removeTool('wipe'), addTool('wipe', { consequentialHint: true }, ${more})`;
const push = (url) => `history.pushState(null, '', '${url}')`;
const replace = (url) => `history.replaceState(null, '', '${url}')`;

for (const native of [true, false]) {
  describe(`a call that waits, on ${native ? 'native WebMCP' : 'the polyfill'}`, () => {
    const scene = useScene({ native });

    async function assertEnds(tab, text, expected) {
      assert.match(text, expected);
      assert.equal((await tab.reported('start')).includes('it'), expected === RAN);
      tab.events.length = 0;
    }

    it('is not run by a yes that comes in the very task in which the page changes', async () => {
      const { tab, client, call } = await scene.driven();
      for (const [change, expected] of [
        [push('/drafts/1'), MOVED],
        [replace('/drafts/2'), MOVED],
        [push('?id=3'), MOVED],
        [`location.hash = '/drafts/4'`, MOVED],
        [replace('#/drafts/5'), MOVED],
        [replace('#/drafts/5?sort=name'), RAN],
        [replace('?id=3&zoom=4#/drafts/5'), RAN],
        [replace('/drafts/2/@48.1,11.5,12z?id=3#/drafts/5'), RAN],
        [push(''), RAN],
        [`history.pushState({ draft: 6 }, '')`, MOVED],
        [replace('?draftId=7#/drafts/5'), MOVED],
        [replace('?draftId=7&grid=on#/drafts/5'), RAN],
        [redescribe('{}'), RAN],
        [redescribe(`{ description: 'Wipes another.' }`), CHANGED],
      ]) {
        const calling = call('wipe', { id: 'it' });
        const { callId } = await tab.prompt();
        await tab.page.evaluate(`void (${change}); handle.confirm('${callId}', true)`);
        await assertEnds(tab, (await calling).text, expected);
      }
      await until('the new description', async () => {
        const { text } = await client.tool('list_page_tools', { page: tab.id });
        return text.includes('Wipes another.');
      });
      const calling = call('wipe', { id: 'it' });
      const { callId } = await tab.prompt();
      await tab.page.evaluate(`handle.confirm('${callId}', true); void (${redescribe('{}')})`);
      await assertEnds(tab, (await calling).text, CHANGED);
    });

    it('loses its prompt when the person goes back, and keeps it while its tool is briefly gone', async () => {
      const { tab, client, call } = await scene.driven();
      await tab.page.evaluate(push('/drafts/2'));
      const lost = call('wipe', { id: 'it' });
      await tab.prompt();
      await tab.page.evaluate('history.back()');
      await assertEnds(tab, (await lost).text, MOVED);
      assert.deepEqual((await tab.state()).pendingConfirms, []);

      const kept = call('wipe', { id: 'it' });
      const { callId } = await tab.prompt();
      await tab.page.evaluate(`(async () => {
        removeTool('wipe');
        await new Promise((done) => setTimeout(done, 100));
        await addTool('wipe', { consequentialHint: true });
      })()`);
      await until('the tool', () => tab.isListed('wipe', client));
      await tab.act('confirm', callId, true);
      await assertEnds(tab, (await kept).text, RAN);
    });

    it('loses its prompt when the frame that has the tool goes to another page', async () => {
      const { tab, client, call } = await scene.driven();
      await tab.page.evaluate(() => {
        document.body.append(Object.assign(document.createElement('iframe'), { src: '/records/1' }));
      });
      await until("the frame's tool", () => tab.isListed('wipe_2', client));
      const calling = call('wipe_2', { id: 'it' });
      await tab.prompt();
      await tab.page.evaluate(`frames[0].location = '/records/2'`);
      await assertEnds(tab, (await calling).text, MOVED);
    });

    const CHANGES = [
      ['moves', push('/drafts/1'), MOVED],
      ['changes the tool', redescribe(`{ inputSchema: { type: 'object' } }`), CHANGED],
      ['saves its view and registers the tool again', `${replace('#12/48/11')}, ${redescribe('{}')}`, RAN],
    ];
    for (const [what, change, expected] of CHANGES) {
      it(`in the queue, as a proposal or in the client, ${expected === RAN ? 'runs' : 'does not run'} if the page ${what}`, async () => {
        const queue = await scene.driven({ consequential: 'allow' });
        const first = queue.call('write', { id: 'first', hold: true });
        await queue.tab.started('first');
        const isQueued = async () =>
          (await scene.relay.audit()).filter(({ page, tool }) => page === queue.tab.id && tool === 'wipe')
            .length === 2;
        const queued = [
          queue.call('wipe', { id: 'it' }),
          queue.call('wipe', { id: 'it' }, { idempotencyKey: 'k' }),
        ];
        await until('both to queue', isQueued);
        await queue.tab.page.evaluate(`void (${change}); release('first')`);
        assert.equal((await first).outcome, 'ok');
        for (const { text } of await Promise.all(queued)) assert.match(text, expected);
        await assertEnds(queue.tab, (await queued[0]).text, expected);

        const [tab, observer] = [await scene.open({ proposals: 'members' }), await scene.client('observer')];
        await tab.admit(observer, 'observer');
        const { proposal } = (await observer.call(tab.id, 'wipe', { id: 'it' })).structuredContent;
        await tab.when('the proposal', (state) => state.proposals.length);
        await tab.page.evaluate(`void (${change}); handle.acceptProposal('${proposal}')`);
        const { text } = await observer.tool('get_proposal', { page: tab.id, proposal, waitMs: 20_000 });
        await assertEnds(tab, text, expected);

        const asked = await scene.open({ confirmVia: 'client' });
        const onQuestion = () => asked.page.evaluate(`void (${change})`).then(() => YES);
        const client = await connect(scene.relay.mcp, await scene.relay.createToken('asked'), undefined, {
          onQuestion,
        });
        await asked.admit(client);
        await assertEnds(asked, (await client.call(asked.id, 'wipe', { id: 'it' })).text, expected);
      });
    }

    it('as a proposal outlives a reload, but not a load of another record at the same path', async () => {
      const [tab, observer] = [await scene.open({ proposals: 'members' }), await scene.client('observer')];
      await tab.admit(observer, 'observer');
      const { proposal } = (await observer.call(tab.id, 'wipe', { id: 'it' })).structuredContent;
      await tab.page.evaluate(replace('#12/48/11'));
      await tab.reload();
      await tab.when('the proposal', (state) => state.proposals.length);
      await tab.page.evaluate(`location.search += '&id=2'`);
      const { text } = await observer.tool('get_proposal', { page: tab.id, proposal, waitMs: 20_000 });
      assert.match(text, /^cancelled: /);
      await assertEnds(tab, text, MOVED);
    });

    it('gets the result of the write that it repeats, although that write moved the page', async () => {
      const { tab, call } = await scene.driven();
      const write = () => call('write', { id: 'it', hold: true }, { idempotencyKey: 'key' });
      const first = write();
      await tab.started('it');
      const repeat = write();
      const intents = async () =>
        (await scene.relay.audit()).filter(({ page, tool }) => page === tab.id && tool);
      await until('the repeat to queue', async () => (await intents()).length === 2);
      await tab.page.evaluate(`${push('/done')}; release('it')`);
      assert.match((await first).body, RAN);
      assert.equal((await repeat).body, (await first).body);
      assert.deepEqual(await tab.reported('start'), ['it']);
    });
  });
}
