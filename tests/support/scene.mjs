import { after, afterEach, before } from 'node:test';
import { connect } from './client.mjs';
import { Relay } from './relay.mjs';
import { Tabs } from './tabs.mjs';

/** A local relay and a browser for one suite. Each test starts with no tab open. */
export function useScene({ env, native } = {}) {
  const scene = {
    /** A client of the user with this name. */
    client: async (name, revision) => connect(scene.relay.mcp, await scene.relay.createToken(name), revision),
    open: (...options) => scene.tabs.open(scene.relay.page, ...options),

    /** A tab, and a client that drives it. */
    async driven(policy, revision) {
      const [tab, client] = await Promise.all([scene.open(policy), scene.client('driver', revision)]);
      await tab.admit(client);
      return { tab, client, call: (...request) => client.call(tab.id, ...request) };
    },
  };
  before(async () => {
    scene.relay = await Relay.start(env);
    scene.tabs = await Tabs.start({ native });
  });
  afterEach(() => scene.tabs.closeAll());
  after(() => Promise.all([scene.relay?.stop(), scene.tabs?.stop()]));
  return scene;
}
