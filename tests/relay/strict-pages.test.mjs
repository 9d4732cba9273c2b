// The adapter under a Content Security Policy, Trusted Types and subresource integrity.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { pairThroughWidget } from '../../adapter/dist/testing.js';
import { useSite } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';
import { clickWidget, inWidget, widgetText } from '../support/widget.mjs';

const built = (name) => readFileSync(new URL(`../../adapter/dist/${name}`, import.meta.url), 'utf8');
const INTEGRITY = JSON.parse(built('integrity.json'));
const TOOLS = `window.violations = [];
  document.addEventListener('securitypolicyviolation', (event) => violations.push(event.blockedURI));
  document.modelContext.registerTool({ name: 'measure', description: 'm', execute: ({ text }) => text.length });
  document.modelContext.registerTool({ name: 'wipe', description: 'w', execute: () => 'żółw 🐢',
    annotations: { consequentialHint: true } });`;

describe('a strict page', () => {
  const scene = useSite();
  const fetched = () => scene.site.requested.filter((path) => path.startsWith('/adapter/'));
  const policy = (scripts) => ({
    'content-security-policy': `default-src 'none'; script-src ${scripts}; style-src 'self';
      connect-src ${new URL(scene.relay.page).origin}; require-trusted-types-for 'script'; trusted-types 'none'`.replace(
      '\n',
      '',
    ),
  });

  function withTag(scripts, attributes = '') {
    scene.site.files.set('/tools.js', { text: TOOLS });
    const head = `<script src="/tools.js" nonce="abc"></script><script src="/adapter/tabwire.js" nonce="abc"
      integrity="${INTEGRITY['tabwire.js']}" data-relay="${scene.relay.page}" ${attributes}></script>`;
    return scene.visit(scene.site.page('/', { head, headers: policy(scripts) }));
  }

  /** Through the widget alone, and across a reload. Returns what the page's policy blocked. */
  async function pairAndCall({ page, errors }) {
    const { json } = await pairThroughWidget(page, (code) => scene.client.tool('pair_page', { code }));
    const wiping = scene.client.call(json.page, 'wipe');
    await clickWidget(page, 'Run it');
    assert.equal((await wiping).body, 'żółw 🐢');
    const display = await inWidget(page, (root) => getComputedStyle(root.querySelector('.dock')).display);
    assert.equal(display, 'flex');
    await page.reload();
    await until('the link', async () => /Assistant connected/.test(await widgetText(page)));
    // Enough for the core's memory to grow.
    assert.equal(
      (await scene.client.call(json.page, 'measure', { text: 'é'.repeat(500_000) })).body,
      '500000',
    );
    assert.deepEqual(errors, []);
    return page.evaluate(() => window.violations);
  }

  it('that allows WebAssembly does not fetch the JavaScript core', async () => {
    assert.deepEqual(await pairAndCall(await withTag("'self' 'wasm-unsafe-eval'")), []);
    assert.ok(!fetched().includes('/adapter/core-js.js'));
  });

  for (const scripts of ["'self'", "'nonce-abc' 'strict-dynamic'"]) {
    it(`with script-src ${scripts} runs the JavaScript core`, async () => {
      assert.deepEqual(await pairAndCall(await withTag(scripts)), ['wasm-eval']);
      assert.ok(fetched().includes('/adapter/core-js.js'));
    });
  }

  it('reports no violation when told not to try WebAssembly', async () => {
    assert.deepEqual(await pairAndCall(await withTag("'self'", 'data-wasm="false"')), []);
  });

  const chunk = (stem) => Object.keys(INTEGRITY).find((name) => name.startsWith(`${stem}.`));
  for (const [stem, error] of [
    ['attachment', /did not load.*unchanged/],
    ['core-js', /core-js\.js did not load.*script-src/],
  ]) {
    it(`never runs a ${stem} file that differs from the pinned one`, async () => {
      scene.site.files.set(`/adapter/${chunk(stem)}`, { text: `window.ran = true; ${built(chunk(stem))}` });
      const { page } = await withTag("'self'");
      await until('the error', async () => error.test(await widgetText(page)));
      assert.equal(await page.evaluate(() => window.ran), undefined);
    });
  }

  it('can import the module', async () => {
    scene.site.files.set('/tools.js', { text: TOOLS });
    const url = scene.site.page('/', {
      head: '<script src="/tools.js"></script>',
      headers: policy("'self'"),
      values: { relay: scene.relay.page },
      script: () => window.attach(window.values),
    });
    assert.deepEqual(await pairAndCall(await scene.visit(url)), ['wasm-eval']);
  });
});
