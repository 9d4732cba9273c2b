// Calls that take longer than a client or a proxy would wait in silence. They run side by side.

import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { initialize, Reply, sessionless } from '../support/by-hand.mjs';
import { connect, read, REVISIONS } from '../support/client.mjs';
import { throughNginx } from '../support/nginx.mjs';
import { Relay } from '../support/relay.mjs';
import { Tabs } from '../support/tabs.mjs';
import { until } from '../support/wait.mjs';

/** The official clients give up after 60 s. */
const LONG_MS = 63_000;

describe('a long call', { concurrency: true }, () => {
  let relay, tabs;
  before(async () => {
    relay = await Relay.start();
    tabs = await Tabs.start();
  });
  after(() => Promise.all([relay?.stop(), tabs?.stop()]));

  async function driven(test, policy, revision) {
    const [tab, client] = [
      await tabs.open(relay.page, policy),
      await connect(relay.mcp, relay.token, revision),
    ];
    test.after(() => client.sdk.close());
    await tab.admit(client);
    return { tab, call: (...request) => client.call(tab.id, ...request) };
  }

  for (const revision of REVISIONS) {
    it(`outlasts the 60 s of a client of ${revision}, under toolTimeouts`, async (test) => {
      const { call } = await driven(test, { toolTimeouts: { write: 600 } }, revision);
      const settings = { onprogress: () => {}, resetTimeoutOnProgress: true };
      assert.deepEqual((await call('write', { id: 'long', ms: LONG_MS }, settings)).json, { done: 'long' });
    });

    it(`tells a client of ${revision} that it is queued, waits for the operator, and runs`, async (test) => {
      const [{ tab, call }, notices] = [
        await driven(test, { toolTimeouts: { write: 120, wipe: 120 } }, revision),
        [],
      ];
      const untilNotice = (text) => until(text, () => notices.at(-1)?.message === text);
      const ahead = call('write', { id: 'ahead', hold: true });
      await tab.started('ahead');
      const calling = call(
        'wipe',
        { id: 'wipe', hold: true },
        { onprogress: (notice) => notices.push(notice) },
      );
      await untilNotice('Queued behind other writes.');
      await tab.release('ahead');
      await untilNotice('Waiting for the person at the tab.');
      await tab.act('confirm', (await tab.prompt()).callId, true);
      await untilNotice('Running in the tab.');
      await tab.release('wipe');
      assert.deepEqual([(await ahead).outcome, (await calling).outcome], ['ok', 'ok']);
      assert.ok(notices.every(({ progress }, index) => progress > (notices[index - 1]?.progress ?? 0)));
    });
  }

  it('has its progress pass a default nginx while it still runs', async (test) => {
    const [{ tab }, notices] = [await driven(test, { toolTimeouts: { write: 120 } }), []];
    const client = await connect(await throughNginx(test, relay.mcp), relay.token);
    const onprogress = ({ message }) => notices.push(message);
    const calling = client.call(tab.id, 'write', { id: 'held', hold: true }, { onprogress });
    await until('a notice', () => notices.includes('Running in the tab.'));
    await tab.release('held');
    assert.equal((await calling).outcome, 'ok');
  });

  it("ends at its own tool's limit, which leaves the others at 45 s", async (test) => {
    const { tab, call } = await driven(test, { toolTimeouts: { write: 20, wipe: 600 } });
    const [started, reading] = [Date.now(), call('read', { id: 'read', hold: true })];
    assert.match((await call('write', { hold: true })).text, /^outcome_unknown: .*still running/);
    assert.deepEqual(await tab.reported('abort'), []);
    assert.equal((await reading).outcome, 'timeout');
    assert.ok(Date.now() - started >= 45_000);
  });

  it('gets comments in its silence, like a stream of notices, and a quick one stays plain', async (test) => {
    const { tab } = await driven(test, { toolTimeouts: { read: 120 } });
    const send = (method, params) => Reply.to(relay.mcp, sessionless(relay.token, method, params));
    const call = (input) =>
      send('tools/call', {
        name: 'call_page_tool',
        arguments: { page: tab.id, tool: 'read', arguments: input },
      });
    assert.equal((await call({})).headers.get('content-type'), 'application/json');

    const streams = await Promise.all([
      call({ id: 'held', hold: true }),
      send('subscriptions/listen', { notifications: {} }),
      (await initialize(relay.mcp, relay.token)).stream(relay.mcp),
    ]);
    test.after(() => streams.forEach((stream) => stream.close()));
    for (const stream of streams) {
      assert.equal(stream.headers.get('x-accel-buffering'), 'no');
      for (const count of [1, 2]) await until('a comment', () => stream.text.match(/^:/gm)?.length >= count);
    }
    await tab.release('held');
    assert.deepEqual(read(await streams[0].result()).json, { done: 'held' });
    assert.equal(streams[0].messages.length, 1);
  });
});
