// The static site, served under a sub-path by a host that is no relay.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, extname, join } from 'node:path';
import { after, before, beforeEach, describe, it } from 'node:test';
import { assertAccessible } from '../support/accessibility.mjs';
import { ROOT, start } from '../support/command.mjs';
import { useSite } from '../support/scene.mjs';
import { pairThroughWidget } from '../support/widget.mjs';

const BASE = '/some/path/';
const TYPES = { '.css': 'text/css', '.js': 'text/javascript', '.png': 'image/png', '.svg': 'image/svg+xml' };

const build = (folder) => start(process.execPath, [join(ROOT, 'tools/site/build.mjs'), folder]).ended;

describe('the static site', () => {
  const scene = useSite({ browser: () => ({ native: false }) });
  const files = new Map();
  let folder;

  before(async () => {
    folder = await mkdtemp(join(tmpdir(), 'tabwire site '));
    const { status, stderr } = await build(folder);
    assert.equal(status, 0, stderr);
    for (const name of await readdir(folder, { recursive: true }))
      if (/\.(html|css|js|png|svg)$/.test(name)) files.set(name, await readFile(join(folder, name)));
  });
  beforeEach(() => {
    for (const [name, text] of files)
      scene.site.files.set(BASE + name, {
        text,
        headers: { 'content-type': TYPES[extname(name)] ?? 'text/html' },
      });
  });
  after(() => rm(folder, { recursive: true }));

  const urlOf = (sitePath) => scene.site.origin + BASE + sitePath;

  it('has a file for each link, and no link from the root', () => {
    const links = [...files]
      .filter(([name]) => name.endsWith('.html'))
      .flatMap(([name, html]) =>
        [...String(html).matchAll(/ (?:href|src)="([^"#]+)/g)].map(([, href]) => ({ name, href })),
      )
      .filter(({ href }) => !URL.canParse(href));
    const isBroken = ({ name, href }) =>
      href.startsWith('/') || !existsSync(join(folder, dirname(name), href));
    assert.ok(links.length > 0);
    assert.deepEqual(links.filter(isBroken), []);
  });

  it('does not replace a folder that it did not write', async () => {
    const { status, stderr } = await build(join(folder, 'docs'));
    assert.equal(status, 1);
    assert.match(stderr, /holds other files/);
    assert.ok(existsSync(join(folder, 'docs/index.html')));
  });

  for (const [colorScheme, width] of [
    ['light', 1280],
    ['dark', 360],
  ]) {
    it(`is accessible in the ${colorScheme}, at ${width} px`, async () => {
      const page = await scene.context.newPage();
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      for (const sitePath of ['index.html', 'docs/troubleshooting.html', 'source/LICENSE.html']) {
        await page.goto(urlOf(sitePath));
        assert.ok((await assertAccessible(page)) > 0, sitePath);
      }
      await page.goto(urlOf('shop/index.html'));
      await page.getByRole('button', { name: 'Connect' }).waitFor();
      await assertAccessible(page);
    });
  }

  for (const [demo, tool] of [
    ['demo', 'list_items'],
    ['map', 'get_view'],
    ['shop', 'get_cart'],
  ]) {
    it(`connects /${demo}/ only to the relay that its visitor chooses`, async () => {
      const page = await scene.context.newPage();
      // Counted in the page, so that none can still be on its way to the test.
      await page.addInitScript(() => {
        window.socketUrls = [];
        window.WebSocket = new Proxy(WebSocket, {
          construct: (Socket, values) => window.socketUrls.push(String(values[0])) && new Socket(...values),
        });
      });
      const connect = page.getByRole('button', { name: 'Connect' });
      const field = page.getByLabel("The relay's page URL");
      async function assertStillAsks() {
        await page.waitForLoadState('networkidle');
        await page.getByText(`TABWIRE_ALLOWED_ORIGINS=${scene.site.origin} `).waitFor();
        assert.deepEqual(await page.evaluate(() => window.socketUrls), []);
        assert.equal(await page.locator('tabwire-widget').count(), 0);
      }

      const hint = new URLSearchParams({ relay: scene.relay.page });
      await page.goto(urlOf(`${demo}/index.html?${hint}#${hint}`));
      assert.equal(await field.inputValue(), 'ws://127.0.0.1:8787/page');
      await field.fill(scene.relay.mcp);
      await connect.click();
      await field.fill(scene.relay.page);
      await connect.evaluate((button) => button.click());
      await assertStillAsks();

      await connect.click();
      const { json } = await pairThroughWidget(page, (code) => scene.client.tool('pair_page', { code }));
      assert.equal((await scene.client.call(json.page, tool)).outcome, 'ok');
      assert.deepEqual(new Set(await page.evaluate(() => window.socketUrls)), new Set([scene.relay.page]));

      await page.reload();
      await assertStillAsks();
    });
  }
});
