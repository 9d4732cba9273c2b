// A relay under more than a few calls.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { withLoad } from '../bench/relay/load.mjs';
import { oneProcess } from '../bench/relay/relays.mjs';
import { connect } from '../support/client.mjs';
import { dialAndAdmit } from '../support/link.mjs';
import { Relay } from '../support/relay.mjs';
import { until } from '../support/wait.mjs';

describe('a gateway that is full', () => {
  it('refuses the next calls, which never run, and stops counting those that only wait', async (t) => {
    const relay = await Relay.start({ TABWIRE_MAX_REQUESTS_AT_ONCE: '4' });
    t.after(() => relay.stop());
    const client = await connect(relay.mcp, relay.token);
    const page = await dialAndAdmit(relay.page, client);

    const [calls, refusals] = [[], []];
    const call = (number) =>
      client.call(page.id, 'read', { number }).catch((error) => void refusals.push({ number, error }));
    await until('a refusal', () => {
      for (let more = 0; more < 10; more++) calls.push(call(calls.length));
      return refusals.length > 0;
    });
    assert.match(refusals[0].error.message, /unavailable: The relay is too busy/);
    await until('a free slot', () => client.pages().catch(() => false));

    const ran = [];
    page.answerAll(({ arguments: given }) => ran.push(JSON.parse(given).number));
    const served = (await Promise.all(calls)).filter(Boolean);
    assert.deepEqual([ran.length, served.length], Array(2).fill(calls.length - refusals.length));
    assert.ok(refusals.every(({ number }) => !ran.includes(number)));
    page.socket.close();
  });
});

// The generator fails at a wrong reply, a lost room or a lost seat, and a run waits for its audit records.
describe('a relay with a hundred tabs', () => {
  const tabs = 100;
  const serves = async (load, run) =>
    assert.ok((await load.serve({ tabs, seconds: 0.5, ...run })).served.count > 0);

  it('serves several tenants, and gets every tab back after a crash', () =>
    withLoad(oneProcess, { tabs, tenants: 3 }, async (load) => {
      await load.order({ open: tabs });
      await serves(load, { tool: 'write', era: '2026-07-28' });
      await load.relay.crash(() => load.order({ cut: tabs }));
      await load.order({ settle: {} });
      await serves(load, { bytes: 100_000, pace: { perSecond: 20 } });
    }));
});
