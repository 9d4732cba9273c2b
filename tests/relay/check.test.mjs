import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cp, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, test } from 'node:test';
import { pairThroughWidget, widgetText } from '../../adapter/dist/testing.js';
import { ROOT, tabwire } from '../support/command.mjs';
import { useScene } from '../support/scene.mjs';

const CODE = /\b[0-9A-Z]{5}-[0-9A-Z]{5}\b/;

describe('tabwire check', () => {
  let folder, site;
  beforeEach(async () => {
    folder = await mkdtemp(join(tmpdir(), 'check '));
    site = join(folder, 'site');
    await Promise.all([mkdir(site), mkdir(join(folder, 't'))]);
  });
  afterEach(() => rm(folder, { recursive: true }));

  async function check(words, env) {
    const out = join(folder, 'out');
    const ran = await tabwire(['check', ...words, '--out', out], { TMPDIR: join(folder, 't'), ...env });
    assert.deepEqual(await readdir(join(folder, 't')), [], 'it leaves no temporary folder');
    const read = (name) => readFile(join(out, name), 'utf8').catch(() => null);
    const failed = ran.stdout.match(/^FAIL .*/gm) ?? [];
    return { ...ran, failed, junit: await read('junit.xml'), sheet: await read('index.html') };
  }

  /** A page whose module script has `tool(name, execute, more)` to register a read-only tool. */
  const page = (script, head = '') => `<!doctype html><title>Page</title>${head}<script type="module">
    const tool = (name, execute, more) => document.modelContext.registerTool({
      name, execute, description: 'A tool.', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true }, ...more });
    ${script}</script>`;

  /** A copy of the map page, in which `script` runs first. */
  async function copyMap(script) {
    await cp(join(ROOT, 'examples/dist/map'), site, { recursive: true });
    const html = await readFile(join(site, 'index.html'), 'utf8');
    await writeFile(join(site, 'index.html'), html.replace('<head>', `<head><script>${script}</script>`));
  }

  test('passes on the map page, with a capture of each stop and observation', async (t) => {
    // The caller's settings must not reach the check's relay.
    const { status, stdout, stderr, junit, sheet } = await check([], { TABWIRE_MAX_CALLS_PER_MINUTE: '1' });
    assert.equal(status, 0, stdout + stderr);
    const [pace, stops] = /Walked (\d+) stops .* \d+ stops a minute/.exec(stdout);
    t.diagnostic(pace);
    const count = (group) => junit.split(`classname="${group}"`).length - 1;
    assert.ok(stops > 5 && count('stops') === Number(stops) && count('observations') > 0, junit);
    assert.equal(sheet.split('<img src="data:image/').length - 1, 1 + count('stops') + count('observations'));
    assert.match(junit, / failures="0"/);
    assert.doesNotMatch(stdout, /^warn/m);
  });

  test('fails, naming the stop, on a copy that describes one view and goes to another', async () => {
    await copyMap(`
      const context = document.modelContext, register = context.registerTool.bind(context);
      let first;
      context.registerTool = (tool, options) => register(tool.name !== 'get_stop' ? tool : { ...tool,
        async execute(input) {
          const stop = await tool.execute(input);
          first ??= input.walkthroughId;
          const isWrong = input.walkthroughId === first && input.index === 2;
          return isWrong ? { ...stop, view: { ...stop.view, lon: stop.view.lon + 0.00001 } } : stop;
        } }, options);`);
    const { status, stdout, failed, junit, sheet } = await check([site]);
    assert.equal(status, 1);
    assert.equal(failed.length, 1, stdout);
    assert.match(stdout, /^FAIL {2}\S+, stop 2: .+\n +- view\.lon is \S+, not \S+$/m);
    assert.match(junit, /stop 2: [^>]+><failure message="view\.lon is/);
    assert.match(sheet, /<figure class="FAIL">/);
  });

  test('fails on a map whose published state is stale', async () => {
    const script = `
      import { attach } from '/adapter/index.js';
      const view = { profile: 'tabdock.map.v1', lon: 1, lat: 2 };
      tool('get_view', () => view);
      tool('set_view', () => view);
      attach({ relay: 'ws://' + location.host + '/page' }).publishState({ view: { ...view, lat: 3 } });`;
    await writeFile(join(site, 'index.html'), page(script));
    const { failed, stdout } = await check([site, '--timeout', '10']);
    assert.deepEqual(failed, ['FAIL  The opening view'], stdout);
    assert.match(stdout, /the published state\.view\.lat is 3, not 2/);
  });

  test('lints the board, and calls only its read-only tools', async () => {
    const { status, stdout } = await check([join(ROOT, 'examples/dist/board')]);
    assert.equal(status, 0, stdout);
    assert.match(stdout, /clear_board is well described/);
    assert.deepEqual(stdout.match(/\w+(?= answers$)/gm), ['get_view', 'list_items']);
  });

  test('gives a bare page the adapter, names bad tools, and keeps their text as text', async () => {
    const script = `
      tool('broken', () => ({ isError: true, content: [{ type: 'text', text: '<img src=x>\\u001b[2J' }] }));
      tool('needy', () => 1, { inputSchema: { type: 'object', properties: { a: { type: 'string' } }, required: ['b'] } });
      tool('get_more', () => 1, { annotations: {} });`;
    await writeFile(join(site, 'my page.html'), page(script));
    const { status, stdout, failed, junit, sheet } = await check([join(site, 'my page.html')]);
    assert.equal(status, 1);
    assert.deepEqual(failed, ['FAIL  needy is well described', 'FAIL  broken answers'], stdout);
    assert.match(stdout, /the page has no adapter/);
    assert.match(stdout, /^warn {2}get_more.*\n.*without readOnlyHint/m);
    assert.ok(stdout.includes('<img src=x>\\u{1b}[2J'), stdout);
    for (const file of [junit, sheet])
      assert.ok(file.includes('&lt;img src=x&gt;') && !file.includes('\u001b'));
  });

  test("turns a URL's page from its own relay, and fails it for leaking a code", async (t) => {
    let dialled = 0;
    const server = createServer(({ url, headers }, response) => {
      const tag = `<script src="/adapter/tabwire.js" data-relay="ws://${headers.host}/t/acme/page" data-auto-approve="observer"></script>`;
      const script = `
        let code;
        document.addEventListener('tabwire:state', ({ detail }) => (code ??= detail.pairing?.code));
        tool('tell', () => (console.log({ code }), { isError: true, content: [{ type: 'text', text: code }] }));`;
      const policy = { 'Content-Type': 'text/html', 'Content-Security-Policy': "connect-src 'self'" };
      response.writeHead(url === '/' ? 200 : 404, policy).end(page(script, tag));
    }).on('upgrade', (_, socket) => (dialled++, socket.destroy()));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close());

    const { status, stdout, stderr, junit, sheet } = await check([
      `http://127.0.0.1:${server.address().port}`,
    ]);
    assert.deepEqual([status, dialled], [1, 0]);
    assert.match(stdout, /^ok {4}Pairs through the widget/m);
    assert.match(stdout, /a pairing code leaked into the tools' answers.*\n.*leaked into the page's console/);
    assert.match(stdout, /tell failed: \[secret\]/);
    assert.doesNotMatch(stdout + stderr + junit + sheet, CODE);
  });

  test('opens a hidden widget in another language, on a page with a page token and many tools', async () => {
    const script = `
      import { attach } from '/adapter/index.js';
      document.documentElement.lang = 'de';
      const pageToken = 'eyJhbGciOiJIUzI1NiJ9.' + btoa('{"sub":"user-1"}').replaceAll('=', '') + '.c2lnbmF0dXJl';
      const schema = (size) => ({ type: 'object', properties: { pick: { enum: ['x'.repeat(size)] } }, required: ['gone'] });
      for (let count = 0; count < 300; count++) tool('write_' + count, () => 1, { annotations: {}, description: 'Writes. '.repeat(20) });
      tool('large', () => 1, { inputSchema: schema(100_000) });
      tool('too_large', () => 1, { inputSchema: schema(140_000) });
      tool('picture', () => ({ content: [{ type: 'image', mimeType: 'image/png', data: document.createElement('canvas').toDataURL().split(',')[1] }] }));
      tool('tell', () => pageToken);
      attach({ relay: 'wss://' + location.host + '/t/acme/page', pageToken: () => pageToken, ui: { start: 'hidden' } });`;
    await writeFile(join(site, 'index.html'), page(script));
    const { stdout, failed, sheet } = await check([site]);
    assert.match(stdout, /^ok {4}Pairs through the widget/m);
    assert.deepEqual(failed, [
      'FAIL  The relay lists all tools: 303',
      'FAIL  large is well described',
      'FAIL  No token or code leaked',
    ]);
    assert.match(stdout, /too_large is left out: .*128/);
    assert.match(stdout, /it requires gone/);
    assert.match(stdout, /a page token leaked into the tools' answers/);
    assert.match(sheet, /<img src="data:image\/png/);
  });

  test('signs in from a storage state, of which nothing reaches the report', async (t) => {
    const server = createServer(({ url, headers }, response) => {
      const script = `
        import { attach } from '/adapter/index.js';
        const { token } = JSON.parse(localStorage.auth);
        tool('tell', () => ({ isError: true, content: [{ type: 'text', text: ['${headers.cookie}', token, localStorage.auth].join(' and ') }] }));
        attach({ relay: 'ws://' + location.host + '/page', ui: false });`;
      const isSignedIn = headers.cookie === 'id=cookie-value';
      response
        .writeHead(url === '/' ? 200 : 404, { 'Content-Type': 'text/html' })
        .end(page(isSignedIn ? script : ''));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close());
    const origin = `http://127.0.0.1:${server.address().port}`;
    const state = {
      cookies: [
        {
          name: 'id',
          value: 'cookie-value',
          domain: '127.0.0.1',
          path: '/',
          expires: -1,
          httpOnly: true,
          sameSite: 'None',
        },
      ],
      origins: [{ origin, localStorage: [{ name: 'auth', value: '{"token":"stored-välue"}' }] }],
    };
    await writeFile(join(folder, 'state.json'), `\ufeff${JSON.stringify(state)}\r\n`);

    const { stdout, stderr, junit, sheet } = await check([
      origin,
      '--storage-state',
      join(folder, 'state.json'),
    ]);
    assert.match(stdout, /adapter has no widget/);
    assert.match(stdout, /tell failed: \[secret\] and \[secret\] and \[secret\]$/m);
    assert.doesNotMatch(stdout + stderr + junit + sheet, /cookie-value|stored-v/);
  });

  test('says what is missing', async () => {
    for (const [words, env, cause] of [
      [[], { PATH: site, CHROMIUM: '' }, /needs Chromium or Chrome/],
      [['--chromium', join(site, 'none')], {}, /there is no browser at/],
      [['--chromium', 'false'], {}, /did not start as Chromium does/],
      [[join(site, 'none')], {}, /there is no folder or file/],
      [[site], {}, /has no index\.html/],
      [['--storage-state', join(site, 'none')], {}, /cannot read the storage state .*none: No such file/],
      [['file:///index.html'], {}, /must be like https:/],
    ]) {
      const { status, stderr } = await check(words, env);
      assert.equal(status, 1);
      assert.match(stderr, cause);
    }
    await writeFile(join(site, 'index.html'), page(''));
    const { status, stdout } = await check([site, '--timeout', '5']);
    assert.equal(status, 1);
    assert.match(stdout, /now at \/, registered no WebMCP tool.*--storage-state/);
  });
});

describe('@tabwire/adapter/testing', () => {
  const scene = useScene();

  test('pairs through the widget, and passes on a refusal', async () => {
    const [{ page }, client] = await Promise.all([scene.open({}, { ui: true }), scene.client('member-1')]);
    const refused = await pairThroughWidget(page, () => client.tool('pair_page', { code: '00000-00000' }));
    assert.equal(refused.outcome, 'pairing_expired');
    const paired = await pairThroughWidget(page, (code) => client.tool('pair_page', { code }), 'observer');
    assert.equal(paired.json.role, 'observer');
    assert.match(await widgetText(page), /member-1/);
  });
});
