// The ways to put the adapter on a page.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { read } from '../../../tools/site/manual.mjs';
import { until } from '../../support/wait.mjs';
import { pairingCode, widgetText } from '../../support/widget.mjs';
import { block } from './blocks.mjs';

/** Registers `greet`, a read, and defines `relay`. */
export const GREETING_PAGE = `
  const relay = 'ws://localhost:8787/page';
  const annotations = { readOnlyHint: true };
  await document.modelContext.registerTool({ name: 'greet', description: 'Greets.', annotations, execute: () => 'Hello' });
`;

export function pages(follow) {
  follow('from Tabdock', [block('docs/compatibility.md', 'attach(')], async (reader, module) => {
    await reader.startRelay();
    const [page, client] = await Promise.all([reader.openModule(GREETING_PAGE + module), reader.member()]);
    const { json } = await client.tool('pair_page', { code: await pairingCode(page) });
    assert.equal(json.role, 'observer');
    assert.match((await client.call(json.page, 'greet')).body, /Hello/);
  });

  follow(
    'adapter: a strict policy, and a pinned script',
    [block('docs/adapter.md', 'Content-Security-Policy'), block('docs/adapter.md', 'integrity=')],
    async (reader, header, tag) => {
      await reader.startRelay();
      const [, name, policy] = /^(.*?): (.*)$/.exec(reader.localised(header).replace(/\s+/g, ' '));
      const hash = JSON.parse(read('adapter/dist/integrity.json'))['tabwire.js'];
      reader.site.files.set('/tools.js', { text: GREETING_PAGE });
      const tools = '<script type="module" src="/tools.js"></script>';
      const page = await reader.openHtml(tag.replace('sha384-…', hash) + tools, { [name]: policy });
      assert.match((await (await reader.drive(page)).call('greet')).body, /Hello/);
      assert.ok(reader.site.requested.includes('/adapter/core-js.js'));
    },
  );

  follow("adapter: React's strict mode", [block('docs/adapter.md', 'useEffect')], async (reader, effect) => {
    await reader.startRelay();
    const page = await reader.openModule(`${GREETING_PAGE}
      import { attach } from '@tabwire/adapter';
      import { createElement, StrictMode, useEffect } from 'react';
      import { createRoot } from 'react-dom/client';
      function App() { ${effect} }
      createRoot(document.body.appendChild(document.createElement('div'))).render(createElement(StrictMode, {}, createElement(App)));`);
    assert.match((await (await reader.drive(page)).call('greet')).body, /Hello/);
    assert.equal(await page.locator('tabwire-widget').count(), 1);
  });

  follow('the map profile', [block('docs/page-tools.md', 'registerMapTools')], async (reader, module) => {
    await reader.startRelay();
    const page = await reader.openModule(`
      const relay = 'ws://localhost:8787/page';
      const bounds = { west: -1, south: -1, east: 1, north: 1 };
      const view = { body: 'earth', projection: 'flat', lon: 0, lat: 0, widthM: 1000, headingDeg: 0, pitchDeg: 0, bounds };
      const driver = { getView: () => ({ ...view }), setView: (change) => void Object.assign(view, change) };
      const myMap = { on: (event, listener) => (window.pan = (lon) => listener(driver.setView({ lon }))) };
      ${module}`);
    const { client, id, call } = await reader.drive(page);
    assert.equal((await call('set_view', { lon: 10 })).json.lon, 10);
    await page.evaluate(() => window.pan(20));
    await until(
      'the state',
      async () => (await client.tool('get_page_state', { page: id })).json.value?.view.lon === 20,
    );
  });

  follow(
    'adapter API: Playwright',
    [block('docs/adapter-api.md', 'pairThroughWidget')],
    async (reader, steps) => {
      await reader.startRelay();
      const [page, client] = await Promise.all([reader.visit(`${reader.origin}/demo/`), reader.member()]);
      const [imports, ...body] = steps.split('\n');
      await reader.save(
        'app/steps.mjs',
        `${imports}\nexport default async (page, client) => {${body.join('\n')}};`,
      );
      await (
        await import(pathToFileURL(join(await reader.installPackages(), 'steps.mjs')))
      ).default(page, client.sdk);
      await until('the new role', async () => (await client.pages())[0].role === 'observer');
      assert.match(await widgetText(page), /member/);
    },
  );
}
