// Each fault ends with everything running again. `allows` is how a member's call may fail under it.

import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { REPLICAS, replicasOf, SERVICES } from '../../support/cluster.mjs';
import { sql, startStandby } from '../../support/standby.mjs';
import { until } from '../../support/wait.mjs';

/** Longer than it takes the others to declare a replica dead. */
const PAST_THE_LEASE_MS = 9_000;
const CUT_MS = 6_000;
const LINKS = [
  ['gateway-mcp', 'room-service'],
  ['page-gateway', 'room-service'],
  ['gateway-mcp', 'auth-service'],
  ['room-service', 'audit-service'],
];

function replica({ cluster, pick }, service) {
  return service === 'room-service' ? cluster.busiestOwner() : pick(replicasOf(service));
}

const kill = async (world, service) => world.cluster.restart(await replica(world, service), 'SIGKILL');

/** The primary crashes. The replicas reach its standby while that is still read-only, and then it is promoted. */
async function failOver({ cluster, load, databaseTaps }) {
  const [primary, taps] = [
    /database_url = "(.*)"/.exec(cluster.read('admin.toml'))[1],
    Object.values(databaseTaps),
  ];
  const [data, copy] = ['postgres', 'standby'].map((name) => join(cluster.folder, name));
  const standby = await startStandby(primary, copy);
  // Without this, PostgreSQL itself may lose what it has acknowledged.
  await sql(primary, "ALTER SYSTEM SET synchronous_standby_names = '*'");
  await sql(primary, 'SELECT pg_reload_conf()');
  await until(
    'the standby to catch up',
    async () => (await sql(primary, 'SELECT sync_state FROM pg_stat_replication')) === 'sync',
  );
  for (const tap of taps) tap.port = standby.port;
  const resume = await cluster.suspend('postgres');
  try {
    await sleep(1_000);
    await standby.promote();
    await load.recovery();
  } finally {
    // The new primary takes the old one's folder and port, where the next faults expect it.
    await standby.stop();
    await rm(data, { recursive: true });
    await rename(copy, data);
    for (const tap of taps) tap.port = Number(new URL(primary).port);
    await resume();
  }
}

export const FAULTS = [
  ...SERVICES.map((service) => ({
    name: `kill -9 of ${service}`,
    allows: service === 'gateway-mcp' ? ['lost'] : [],
    inject: (world) => kill(world, service),
  })),
  {
    name: 'kill -9 of two services at once',
    allows: ['lost'],
    inject(world) {
      const first = world.pick(SERVICES);
      const second = world.pick(SERVICES.filter((service) => service !== first));
      return Promise.all([kill(world, first), kill(world, second)]);
    },
  },
  {
    name: 'SIGSTOP of a room owner past its lease',
    allows: [],
    async inject({ cluster }) {
      const pid = cluster.pid(await cluster.busiestOwner());
      process.kill(pid, 'SIGSTOP');
      await sleep(PAST_THE_LEASE_MS);
      process.kill(pid, 'SIGCONT');
    },
  },
  {
    name: 'Redis emptied and restarted',
    allows: [],
    async inject({ cluster }) {
      await cluster.redis('FLUSHALL');
      await sleep(1_000);
      await cluster.restart('redis', 'SIGKILL');
    },
  },
  {
    name: 'PostgreSQL restarted',
    allows: ['unavailable'],
    inject: ({ cluster, pick }) => cluster.restart('postgres', pick(['SIGINT', 'SIGQUIT', 'SIGKILL'])),
  },
  { name: 'a failover to a standby', allows: ['unavailable'], inject: failOver },
  {
    name: 'a silent database',
    allows: ['unavailable'],
    async inject({ load, databaseTaps }) {
      const taps = Object.values(databaseTaps);
      await load.withLeaver(() => taps.forEach((tap) => tap.silence()));
      taps.forEach((tap) => tap.restore());
    },
  },
  {
    name: 'one auth replica cut off from the database',
    allows: [],
    async inject(world) {
      const tap = world.databaseTaps[replica(world, 'auth-service')];
      await world.load.withLeaver(() => tap.cut());
      tap.restore();
    },
  },
  ...LINKS.map(([caller, service]) => ({
    name: `link cut from ${caller} to ${service}`,
    allows: [],
    async inject(world) {
      const tap = world.taps[await replica(world, service)];
      tap.cut(caller);
      await sleep(CUT_MS);
      tap.restore();
    },
  })),
  {
    name: 'a tab reloads during a write',
    allows: ['outcome_unknown', 'page_asleep'],
    async inject({ load, pick }) {
      const [tab, id] = [pick(load.tabs), `write-${load.calls.length}`];
      const writing = load.call(load.members[0], tab, 'write', { hold: true });
      await tab.started(id);
      await tab.reload();
      await writing;
    },
  },
];

export const ROLLING_RESTART = {
  name: 'a rolling restart of every service',
  allows: [],
  async inject({ cluster }) {
    for (const name of REPLICAS) await cluster.restart(name, 'SIGTERM');
  },
};
