// The guide "Add it to your app".

import assert from 'node:assert/strict';
import { it } from 'node:test';
import { read } from '../../../tools/site/manual.mjs';
import { ROOT } from '../../support/command.mjs';
import { ExampleApp } from '../../support/example-app.mjs';
import { until } from '../../support/wait.mjs';
import { block } from './blocks.mjs';

const guide = (words) => block('docs/add-to-your-app.md', words);

/** Keeps the adapter's newest state in `window.state`. */
const FOLLOW_STATE = `<script>document.addEventListener('tabwire:state', ({ detail }) => (window.state = detail));</script>`;

/** Blocks that quote a file of the example, which tests/relay/example.test.mjs runs. */
const EXCERPTS = {
  'src/pages/InvoicePage.tsx': guide('useTool({'),
  'src/tabwire/useTabwire.ts': guide('useEffect'),
  'src/pages/Layout.tsx': guide('api.signOut'),
  'tenant.toml': guide('[[tenant]]'),
  'server/tabwire.ts': guide('routes.post'),
};

export function ownApp(follow) {
  const [tools, call] = [guide('registerTool'), guide('tabwire call')];

  for (const [title, tag, maxDrivers] of [
    ["README: the relay's script tag", block('README.md', '<script'), 1],
    ["add it to your app: the relay's script tag", guide('localhost:8787/adapter'), 1],
    ["add it to your app: the site's own script tag", guide('data-max-drivers'), 2],
    ['add it to your app: the tag of a page with a sign-in', guide('data-account'), 1],
  ]) {
    follow(title, [], async (reader) => {
      await reader.startRelay();
      const page = await reader.openHtml(FOLLOW_STATE + tag + tools);
      await reader.runPairing(page, call);
      assert.equal(await page.textContent('h1'), 'Hello');
      assert.equal(await page.evaluate(() => window.state.policy.maxDrivers), maxDrivers);
    });
  }

  follow('add it to your app: the module', [guide('import { attach }')], async (reader, module) => {
    await reader.startRelay();
    const imports =
      '<script type="importmap">{"imports": {"@tabwire/adapter": "/adapter/index.js"}}</script>';
    const page = await reader.openHtml(`${imports}<script type="module">${module}</script>${tools}`);
    await reader.runPairing(page, call);
    await until('the title', async () => (await page.title()) === '1 attached');
  });

  follow('add it to your app: the example', [guide('npm run example')], async (reader, lines) => {
    const app = await ExampleApp.prepare();
    Object.assign(reader.env, app.env, { ROOT, npm_config_update_notifier: 'false' });
    // The test command has installed the packages. With job control, the signal reaches all that npm starts.
    const start = lines.replace('npm ci\n', '');
    const printed = await reader
      .run(
        `set -m; : > out; (cd "$ROOT" && ${start}) </dev/null >> out &
        until grep -q 'Always allow' out; do kill -0 $!; sleep 0.1; done
        kill -TERM -- -$!; wait $! || cat out`,
      )
      .finally(() => app.stop());
    assert.ok(printed.includes(`Open ${app.origin} `) && printed.includes(app.mcp), printed);
  });

  it('add it to your app: quotes the example as it is', () => {
    const unindented = (text) => text.replace(/^ +/gm, '');
    for (const [file, excerpt] of Object.entries(EXCERPTS))
      assert.ok(unindented(read(`examples/saas/${file}`)).includes(unindented(excerpt)), file);
  });
}
