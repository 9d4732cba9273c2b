import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, afterEach, before } from 'node:test';
import { serve } from '../deploy/support/hosted.mjs';
import { run, stop } from '../deploy/support/programs.mjs';
import { TABWIRE } from './command.mjs';
import { Tabs } from './tabs.mjs';

/**
 * A hosted relay in one process, and a browser, for one suite. `tenants` has each tenant's lines of the tenants
 * file, by its name. Each test starts with no tab open, and with nothing remembered.
 */
export function useTenants(tenants) {
  const scene = {};
  let home, relay;
  before(async () => {
    home = await mkdtemp(join(tmpdir(), 'tabwire-tenants-'));
    const env = { TABWIRE_HOME: home };
    const entry = ([name, lines]) => `[[tenant]]\nname = "${name}"\norigins = ["loopback"]\n${lines}\n`;
    await writeFile(join(home, 'tenants.toml'), Object.entries(tenants).map(entry).join(''));
    await run(TABWIRE, ['tenant', 'apply', join(home, 'tenants.toml')], { env });
    relay = await serve({ ...env, TABWIRE_PORT: '0', TABWIRE_DRAIN_SECONDS: '0' });
    const [, address] = /"address":"(.*?)"/.exec(relay.stderr);
    for (const name of Object.keys(tenants)) {
      const base = `http://${address}/t/${name}`;
      const create = (user) => run(TABWIRE, ['token', 'create', '--tenant', name, '--user', user], { env });
      const token = async (user) => (await create(user)).trim();
      scene[name] = { base, token, mcp: `${base}/mcp`, page: `ws://${address}/t/${name}/page` };
    }
    scene.tabs = await Tabs.start();
  });
  afterEach(async () => {
    await scene.tabs.context.close();
    scene.tabs.context = await scene.tabs.browser.newContext();
  });
  after(async () => {
    await Promise.all([relay && stop(relay, 'SIGTERM'), scene.tabs?.stop()]);
    await rm(home, { recursive: true });
  });
  return scene;
}
