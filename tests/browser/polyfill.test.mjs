// The adapter's polyfill, held to what Chromium's own WebMCP does with the same page.

import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { launchChromium } from '../support/chromium.mjs';
import { Site } from '../support/site.mjs';

const FIELDS = `<form id="all" toolname="all" tooltitle="All" tooldescription="Has every field.">
  <label>Name <input name="name" required pattern="[a-z]+" maxlength="5"></label>
  <input name="mail" type="email" aria-description="An address"><textarea name="note"></textarea>
  <input name="token" type="hidden"><input name="page" type="hidden" toolparamdescription="The page">
  <input name="count" type="number" min="1" max="9"><input name="offset" type="number" step="0.1" min="0.05">
  <input name="any" type="number" step="any"><input name="volume" type="range"><input name="file" type="file">
  <input name="day" type="date" toolparamdescription="The day"><input name="time" type="time" step="1">
  <input name="at" type="datetime-local"><input name="month" type="month"><input name="week" type="week">
  <input name="colour" type="color"><input name="off" disabled><input name="fixed" readonly>
  <input name="twice"><input name="twice"><fieldset disabled><input name="inside"></fieldset>
  <label>Size <select name="size" required><option value="">Pick<option value="1">One</select></label>
  <select name="tags" multiple><option>a<option>b</select>
  <label><input type="checkbox" name="agree" value="yes"> Agree</label>
  <fieldset toolparamdescription="Extras"><label><input type="checkbox" name="extras" value="a">A</label>
    <label><input type="checkbox" name="extras" value="b">B</label></fieldset>
  <input type="radio" name="side" value="l" id="l" required><label for="l">Left</label>
  <label><input type="radio" name="side" value="r">Right</label><button name="go">Go</button>
</form><input name="outside" form="all"><form toolname="no_description"></form>`;

const ORDER = `<form toolname="order" tooldescription="Orders." toolautosubmit><input name="who" required>
  <input name="count" type="number"><input name="day" type="date"><input name="gift" type="checkbox">
  <select name="size"><option>s<option>m</select><select name="tags" multiple><option>a<option>b</select>
  <input type="radio" name="side" value="l"><input type="radio" name="side" value="r"><button>Go</button></form>`;

/** Runs in the page. */
function addHelpers() {
  window.outcome = (promise) =>
    promise.then(
      (value) => value ?? null,
      ({ name }) => name,
    );
  window.names = async () => (await document.modelContext.getTools()).map(({ name }) => name).join();
  window.run = async (name, ...rest) => {
    const tool = (await document.modelContext.getTools()).find((it) => it.name === name);
    return window.outcome(document.modelContext.executeTool(tool, ...rest));
  };
  window.next = (type) => new Promise((done) => document.modelContext.addEventListener(type, done));
}

describe('the polyfill', () => {
  let site, ours, native;
  before(async () => {
    site = await Site.start();
    const open = async (options) => (await launchChromium(options)).newPage();
    [ours, native] = await Promise.all([open(), open({ native: true })]);
  });
  after(() => Promise.all([site.stop(), ...[ours, native].map((page) => page?.context().browser().close())]));

  /** Returns what `script` gives, which must be the same in both browsers. */
  async function inBoth(body, script) {
    const url = site.page('/', { body, script: addHelpers });
    const [got, expected] = await Promise.all(
      [ours, native].map((page) => page.goto(url).then(() => page.evaluate(script))),
    );
    assert.deepEqual(got, expected);
    return got;
  }

  it('takes and refuses the same registrations', async () => {
    const { outcomes, tools } = await inBoth('', async () => {
      const good = { name: 'good', description: 'Good.', execute() {} };
      const cyclic = {};
      cyclic.self = cyclic;
      const outcomes = [];
      for (const [more, options] of [
        [{ title: 'Good', inputSchema: { type: 'object' }, annotations: { readOnlyHint: 1, other: true } }],
        [{}],
        ...['', 'a b', 'é', 'a'.repeat(129), 'a'.repeat(128), 7, undefined].map((name) => [{ name }]),
        ...[{ description: '' }, { description: undefined }, { execute: 'run' }].map((it) => [
          { name: 'a', ...it },
        ]),
        ...[cyclic, '{}', null, { toJSON() {} }].map((inputSchema) => [{ name: 'a', inputSchema }]),
        [{ name: 'a' }, { signal: AbortSignal.abort() }],
        ...['*', 'http://example.test', 'https://example.test', 'http://localhost:1'].map((origin, n) => [
          { name: `exposed_${n}` },
          { exposedTo: [origin] },
        ]),
      ])
        outcomes.push(
          await window.outcome(document.modelContext.registerTool({ ...good, ...more }, options)),
        );
      const tools = await document.modelContext.getTools();
      return { outcomes, tools: tools.map((tool) => ({ ...tool, window: tool.window === window })) };
    });
    assert.deepEqual([outcomes.slice(0, 2), tools.length], [[null, 'InvalidStateError'], 5]);
  });

  it('runs, cancels and unregisters a tool with the same results and events', async () => {
    const seen = await inBoth('', async () => {
      const seen = [];
      const [registration, call] = [new AbortController(), new AbortController()];
      document.modelContext.ontoolchange = () => seen.push('change');
      await window.tool('echo', ({ value }) => value, registration);
      seen.push('registered');
      for (const value of ['text', '', 0, null, undefined, { a: [1] }])
        seen.push(await window.run('echo', { value }));
      await window.tool('fail', () => Promise.reject(new RangeError('No.')));
      seen.push(await window.run('fail', {}));

      const aborted = Promise.withResolvers();
      await window.tool('wait', (_, { signal }) => new Promise(() => (signal.onabort = aborted.resolve)));
      const [activated, cancelled] = [window.next('toolactivated'), window.next('toolcancel')];
      const waiting = window.run('wait', {}, call);
      seen.push((await activated).toolName);
      call.abort();
      seen.push(await waiting, (await cancelled).toolName, (await aborted.promise).type);

      registration.abort();
      await window.next('toolchange');
      return [...seen, await window.names()];
    });
    assert.deepEqual([seen.slice(0, 3), seen.at(-1)], [['change', 'registered', 'text'], 'fail,wait']);
  });

  it('derives the same schema from a form', async () => {
    const tools = await inBoth(FIELDS, async () =>
      (await document.modelContext.getTools()).map((tool) => ({ ...tool, window: undefined })),
    );
    assert.deepEqual([tools.length, tools[0].inputSchema.required], [1, ['name', 'size', 'side']]);
  });

  it('fills in a form with the same values, and refuses the same', async () => {
    const results = await inBoth(ORDER, async () => {
      document.addEventListener('submit', (event) => {
        event.preventDefault();
        event.respondWith(
          Promise.resolve(`${event.agentInvoked} ${new URLSearchParams(new FormData(event.target))}`),
        );
      });
      const results = [];
      for (const input of [
        {},
        { who: 'a', count: 2, day: '2031-03-20', gift: true, size: 'm', tags: ['a', 'b'], side: 'r' },
        { who: 5, count: '3', gift: 'false', tags: [], side: 'l' },
        ...[{ other: 1 }, { size: 'xl' }, { count: 'x' }, { day: 'May' }, { gift: 'on' }, { tags: 'a' }].map(
          (it) => ({ who: 'b', ...it }),
        ),
        {},
        { count: 1.5 },
      ])
        results.push(await window.run('order', input));
      return results;
    });
    assert.equal(results[1], 'true who=a&count=2&day=2031-03-20&gift=on&size=m&tags=a&tags=b&side=r');
  });

  it('waits for a person, and ends the wait if the form is reset or removed', async () => {
    const results = await inBoth(ORDER.replace('toolautosubmit', ''), async () => {
      const [form] = document.forms;
      const results = [];
      form.onsubmit = (event) => {
        event.preventDefault();
        results.push(event.agentInvoked);
        if (event.agentInvoked) event.respondWith(Promise.resolve({ who: form.who.value }));
      };
      for (const then of [() => form.requestSubmit(), () => form.reset(), () => form.remove()]) {
        const [activated, running] = [window.next('toolactivated'), window.run('order', { who: 'a' })];
        await activated;
        results.push(document.activeElement.localName);
        then();
        results.push(await running);
      }
      document.body.append(form);
      form.requestSubmit();
      return results;
    });
    assert.deepEqual([...results.slice(0, 3), results.at(-1)], ['button', true, '{"who":"a"}', false]);
  });

  it('follows forms as they come, change and go, also in a shadow root', async () => {
    const lists = await inBoth('<div></div>', async () => {
      const root = document.querySelector('div').attachShadow({ mode: 'open' });
      const lists = [await window.names()];
      const form = (name) => `<form toolname="${name}" tooldescription="d"></form>`;
      for (const change of [
        () => document.body.insertAdjacentHTML('beforeend', `<main>${form('a')}</main>`),
        () => (root.innerHTML = form('b')),
        () => document.forms[0].append(Object.assign(document.createElement('input'), { name: 'more' })),
        () => document.forms[0].setAttribute('toolname', 'c'),
        () => document.querySelector('main').remove(),
      ]) {
        const changed = window.next('toolchange');
        change();
        await changed;
        lists.push(await window.names());
      }
      return lists;
    });
    assert.deepEqual(lists, ['', 'a', 'a,b', 'a,b', 'b,c', 'b']);
  });

  it('serves a frame of the same origin that has no adapter of its own', async () => {
    const register = `document.modelContext.registerTool({ name: 'inner', description: 'd', execute: () => location.pathname })`;
    site.files.set('/frame', { text: `<script>${register}</script>${ORDER}` });
    const results = await inBoth('', async () => {
      const frame = Object.assign(document.createElement('iframe'), { src: '/frame' });
      await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
      while ((await window.names()) !== 'inner,order') await window.next('toolchange');
      const result = await window.run('inner', {});
      frame.remove();
      return [result, await window.names()];
    });
    assert.deepEqual(results, ['/frame', '']);
  });

  it("works within a frame of another origin, and shows the two none of each other's tools", async () => {
    const inner = site.page('/inner', { script: addHelpers }).replace('127.0.0.1', 'localhost');
    await ours.goto(site.page('/', { body: `<iframe src="${inner}"></iframe>`, script: addHelpers }));
    for (const [n, frame] of ours.frames().entries())
      await frame.evaluate((n) => window.tool(`tool_${n}`, () => ''), n);
    const names = await Promise.all(ours.frames().map((frame) => frame.evaluate(() => window.names())));
    assert.deepEqual(names, ['tool_0', 'tool_1']);
  });

  it('is absent from an insecure page, whose adapter says why', async () => {
    // The browser never looks this name up, since each request for it is answered from the site.
    await ours.route('http://insecure.test/**', async (route) => {
      const url = site.origin + new URL(route.request().url()).pathname;
      await route.fulfill({ response: await route.fetch({ url }) });
    });
    site.page('/', {
      values: { relay: `ws://127.0.0.1:${site.port}/page`, ui: false },
      script: () => (window.handle = window.attach(window.values)),
    });
    await ours.goto('http://insecure.test/');
    const error = await ours.waitForFunction(() => window.handle?.state.error);
    assert.match(await error.jsonValue(), /secure context/);
    assert.equal(await ours.evaluate(() => 'modelContext' in document), false);
  });
});
