// Each fault ends with everything running again. `allows` is how a member's call may fail under it.

import { setTimeout as sleep } from 'node:timers/promises';
import { REPLICAS, replicasOf, SERVICES } from '../../support/cluster.mjs';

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
  {
    name: 'a silent database',
    allows: ['unavailable'],
    async inject({ load, databaseTaps }) {
      const taps = Object.values(databaseTaps);
      await load.withLeaver(() => taps.forEach((tap) => tap.silence()));
      taps.forEach((tap) => tap.mend());
    },
  },
  {
    name: 'one auth replica cut off from the database',
    allows: [],
    async inject(world) {
      const tap = world.databaseTaps[replica(world, 'auth-service')];
      await world.load.withLeaver(() => tap.cut());
      tap.mend();
    },
  },
  ...LINKS.map(([caller, service]) => ({
    name: `link cut from ${caller} to ${service}`,
    allows: [],
    async inject(world) {
      const tap = world.taps[await replica(world, service)];
      tap.cut(caller);
      await sleep(CUT_MS);
      tap.mend();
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
