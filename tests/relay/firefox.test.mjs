// The script tag in Firefox, which has no WebMCP of its own.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { Firefox } from '../support/firefox.mjs';
import { Relay } from '../support/relay.mjs';
import { Site } from '../support/site.mjs';
import { until } from '../support/wait.mjs';

const INTEGRITY = JSON.parse(readFileSync(new URL('../../adapter/dist/integrity.json', import.meta.url)));
const TOOLS = `document.addEventListener('tabwire:state', ({ detail }) => (window.state = detail));
  document.modelContext.registerTool({ name: 'add', description: 'Adds.', inputSchema: { required: ['a'] }, execute: ({ a, b }) => a + b });
  document.modelContext.registerTool({ name: 'go', description: 'Goes.', execute: ({ to }) => void setTimeout(() => (location = to)) });
  document.addEventListener('submit', (event) => (event.preventDefault(), event.respondWith(event.target.who.value)));`;

/** BiDi cannot look into a closed shadow root, so this keeps hold of it. */
function keepShadowRoot() {
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    return (window.widget = attachShadow.call(this, options));
  };
}

function armedButton(name) {
  const button = [...(window.widget?.querySelectorAll('button') ?? [])].find((it) => it.textContent === name);
  const box = button?.getBoundingClientRect();
  return button?.ariaDisabled === 'false' && { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

describe('Firefox', () => {
  const firefox = new Firefox();
  let site, relay, client;
  before(async () => {
    [site, relay] = [await Site.start(), await Relay.start()];
    client = await connect(relay.mcp, relay.token);
    await firefox.start();
    await firefox.preload(keepShadowRoot);
  });
  after(() => Promise.all([firefox.stop(), relay?.stop(), site?.stop()]));

  it("says which header a page's own polyfill needs", async () => {
    site.files.set('/tools.js', { text: TOOLS });
    const head = `<script src="/polyfill.js"></script><script src="/tools.js"></script><script src="/adapter/tabwire.js" data-relay="${relay.page}"></script>`;
    // A browser remembers for each origin whether it had the header.
    await firefox.goto(site.page('/bare', { head }).replace('127.0.0.1', 'localhost'));
    const shown = () => firefox.evaluate('window.state?.error');
    assert.match(await until('an error', shown), /Origin-Agent-Cluster: \?1/);
  });

  for (const [core, scripts] of Object.entries({
    WebAssembly: "'self' 'wasm-unsafe-eval'",
    JavaScript: "'self'",
  })) {
    it(`pairs through the widget, and serves a call before and after a reload, on the ${core} core`, async () => {
      site.files.set('/tools.js', { text: TOOLS });
      const url = site.page(`/${core}`, {
        head: `<script src="/adapter/tabwire.js" integrity="${INTEGRITY['tabwire.js']}" data-relay="${relay.page}"></script>
          <script src="/tools.js"></script>`,
        body: '<form toolname="greet" tooldescription="Greets." toolautosubmit><input name="who"></form>',
        headers: {
          'content-security-policy': `script-src ${scripts}; style-src 'self'; connect-src ${relay.page}`,
        },
      });
      // On the same origin, the tab would resume the other test's room.
      await firefox.goto(core === 'JavaScript' ? url.replace('127.0.0.1', 'localhost') : url);
      const code = await until('a code', () => firefox.evaluate('window.state?.pairing?.code'));
      const pairing = client.tool('pair_page', { code });
      await firefox.click(
        await until('the request', () => firefox.evaluate(`(${armedButton})('Allow as driver')`)),
      );
      const { page } = (await pairing).json;
      assert.equal((await client.call(page, 'add', { a: 1, b: 2 })).body, '3');

      assert.equal((await client.call(page, 'add', { b: 2 })).outcome, 'invalid_arguments');
      assert.equal((await client.call(page, 'greet', { who: 'one' })).body, 'one');

      assert.equal((await client.call(page, 'go', { to: '?again' })).outcome, 'ok');
      assert.equal(await firefox.evaluate('location.search'), '?again');
      assert.equal((await client.call(page, 'add', { a: 3, b: 4 })).body, '7');
      assert.equal(site.requested.includes('/adapter/core-js.js'), core === 'JavaScript');
    });
  }
});
