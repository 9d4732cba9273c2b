// Breaks a real cluster under load. By default each fault happens once; `cargo xtask faults` runs many.

import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { Cluster, replicasOf } from '../support/cluster.mjs';
import { DatabaseTap } from '../support/database-tap.mjs';
import { Tabs } from '../support/tabs.mjs';
import { violations } from './faults/checker.mjs';
import { FAULTS, ROLLING_RESTART } from './faults/faults.mjs';
import { Load } from './faults/load.mjs';
import { Tap } from './faults/tap.mjs';

const SEED = Number(process.env.FAULT_SEED ?? 1);
const COUNT = Number(process.env.FAULT_COUNT ?? FAULTS.length);

/** A linear congruential generator, which is random enough to pick from a list. */
function seeded(state) {
  return () => (state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
}

/** The faults in shuffled rounds, so that each has its share. */
function schedule(random) {
  const round = () =>
    FAULTS.map((fault) => [random(), fault])
      .sort(([a], [b]) => a - b)
      .map(([, fault]) => fault);
  return Array.from({ length: Math.ceil(COUNT / FAULTS.length) }, round)
    .flat()
    .slice(0, COUNT);
}

/** The longest that any tab went without answering a member's call. */
function longestStall(calls, since) {
  const [lastAnswer, answered] = [new Map(), calls.filter((call) => call.result)];
  let longest = 0;
  for (const { page, answeredAt } of answered.sort((a, b) => a.answeredAt - b.answeredAt)) {
    longest = Math.max(longest, answeredAt - (lastAnswer.get(page) ?? since));
    lastAnswer.set(page, answeredAt);
  }
  return longest;
}

function summary(name, runs) {
  const stalls = runs.map(({ stall }) => Math.round(stall)).sort((a, b) => a - b);
  const failed = runs.reduce((sum, { failed }) => sum + failed, 0);
  return `${name}: ${runs.length} times, stall median ${stalls[stalls.length >> 1]} ms, longest ${stalls.at(-1)} ms, ${failed} failed calls`;
}

describe(`a cluster under load (seed ${SEED})`, () => {
  const random = seeded(SEED);
  const world = { taps: {}, databaseTaps: {}, pick: (list) => list[Math.floor(random() * list.length)] };
  const runs = new Map();
  let [browser, passed] = [undefined, 0];

  before(async () => {
    const cluster = (world.cluster = await Cluster.start());
    const tapBoth = async (service) => {
      for (const replica of replicasOf(service)) {
        const { url } = (world.databaseTaps[replica] = await DatabaseTap.before(
          cluster.setting(replica, 'database_url'),
        ));
        await cluster.changeSetting(replica, 'database_url', url);
        world.taps[replica] = await Tap.before(cluster, replica);
      }
    };
    await Promise.all(['room-service', 'auth-service', 'audit-service'].map(tapBoth));
    browser = await Tabs.start();
    world.load = await Load.start(cluster, browser, seeded(SEED + 1));
  });

  after(async () => {
    await world.load?.stop();
    await browser?.stop();
    const keep = passed < COUNT + 2;
    await world.cluster?.stop({ keep });
    [world.taps, world.databaseTaps].flatMap(Object.values).forEach((tap) => tap.restore());
    if (keep) console.log(`The cluster's logs are in ${world.cluster?.folder}`);
  });

  for (const { name, allows, inject } of [...schedule(random), ROLLING_RESTART]) {
    it(`goes on through ${name}`, async () => {
      const { load } = world;
      let since;
      await load.withVisitor(() => ((since = performance.now()), inject(world)));
      await load.recovery();

      const calls = load.calls.filter(
        ({ user, answeredAt }) => user.startsWith('member') && answeredAt > since,
      );
      const failed = calls.filter((call) => !call.result);
      runs.set(name, [
        ...(runs.get(name) ?? []),
        { stall: longestStall(calls, since), failed: failed.length },
      ]);
      assert.deepEqual(
        failed.filter(({ outcomes }) => !allows.includes(outcomes.at(-1))),
        [],
      );
      passed++;
    });
  }

  it('has kept every guarantee', async (test) => {
    const { cluster, load } = world;
    await load.stop();
    await Promise.all(load.tabs.map((tab) => tab.history()));
    const writes = load.tabs
      .flatMap(({ events }) => events)
      .filter((it) => it.event === 'start' && it.tool === 'write');
    test.diagnostic(`${COUNT} faults, ${load.calls.length} calls, ${writes.length} writes run`);
    for (const name of [...runs.keys()].sort()) test.diagnostic(summary(name, runs.get(name)));

    const audit = await cluster.audit();
    assert.deepEqual(violations({ calls: load.calls, tabs: load.tabs, audit }), []);
    assert.match(await cluster.print('audit', 'verify'), /intact/);
    const lostAnOwner = [...runs.keys()].some((name) => /of room-service|room owner/.test(name));
    assert.ok(!lostAnOwner || audit.some(({ kind }) => kind === 'gap'), 'an unclean takeover marks a gap');
    passed++;
  });
});
