import { after, afterEach, before } from 'node:test';
import { launchChromium } from './chromium.mjs';
import { connect } from './client.mjs';
import { Relay } from './relay.mjs';
import { Site } from './site.mjs';
import { Tab, Tabs } from './tabs.mjs';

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

/** A relay, a site and a browser for one suite. `browser` gives the options of `launchChromium`. */
export function useSite({ env = () => ({}), browser = () => ({ native: true }) } = {}) {
  const scene = {
    /** A tab at `url`, which need not have linked yet. */
    async visit(url) {
      const tab = await Tab.watch(await scene.context.newPage());
      tab.errors = [];
      tab.page.on('pageerror', (error) => tab.errors.push(error.message));
      await tab.page.goto(url);
      return tab;
    },

    /** Pairs a driver with a tab whose page keeps its handle in `window.handle`. */
    async drive(url) {
      const tab = await scene.visit(url);
      tab.id = await tab.when('a link', (state) => state.link === 'linked' && state.pageId);
      await tab.admit(scene.client);
      const tools = async () => (await scene.client.tool('list_page_tools', { page: tab.id })).json.tools;
      return {
        tab,
        tools,
        call: (...request) => scene.client.call(tab.id, ...request),
        names: async () => (await tools()).map((tool) => tool.name).join(),
      };
    },
  };
  before(async () => {
    scene.site = await Site.start();
    scene.relay = await Relay.start(env(scene.site));
    scene.client = await connect(scene.relay.mcp, await scene.relay.createToken('driver'));
    scene.browser = await launchChromium(browser(scene.site));
    scene.context = await scene.browser.newContext();
  });
  afterEach(async () => {
    await Promise.all(scene.context.pages().map((page) => page.close()));
    scene.site.files.clear();
    scene.site.requested.length = 0;
  });
  after(() => Promise.all([scene.relay?.stop(), scene.browser?.close(), scene.site?.stop()]));
  return scene;
}
