// What the widget shows as a page goes from nobody to someone connected, by mouse, keyboard and screen reader.

import assert from 'node:assert/strict';
import { generate } from 'lean-qr/nano';
import { until } from '../support/wait.mjs';
import { armedButton, chooseInWidget, inWidget, pairingCode, widgetText } from '../support/widget.mjs';
import {
  announced,
  boxOf,
  click,
  focused,
  hurry,
  mount,
  nextFrame,
  setState,
  setTabVisible,
  shows,
  site,
  stopTime,
  takeCalls,
  widgetTest,
} from './fake-handle.mjs';
import { busy, call, connected, notice, pairing, prompt, request, seated } from './widget-states.mjs';

const scripts = (page) =>
  page.evaluate(() => performance.getEntriesByType('resource').map(({ name }) => new URL(name).pathname));
const one = { roster: [seated('member-b', 'driver')] };

widgetTest(
  'shows the code at once in a small card, which becomes a pill for whoever connects',
  { pairing },
  async (page) => {
    assert.match(await widgetText(page), /^Tabwire\s+Ready to connect\s+ABCDE-12345/);
    const card = await boxOf(page);
    assert.ok(card.width * card.height < 36_000, `${card.width} by ${card.height}`);
    await setState(page, one);
    assert.match(await widgetText(page), /^Assistant connected\s+member-b\s+Pause$/);
    assert.ok((await boxOf(page)).height <= 48);
    await click(page, 'Pause');
    assert.deepEqual(await takeCalls(page), [['pause', true]]);
  },
);

widgetTest('the pill names a call while it runs, and just after', one, async (page) => {
  const pause = await boxOf(page, '.pause');
  await setState(page, {
    activity: [call('a1', 'running', { tool: 'a_tool_with_a_very_long_name_indeed' })],
  });
  assert.match(await widgetText(page), /Running a_tool/);
  assert.deepEqual(await boxOf(page, '.pause'), pause);
  await setState(page, { activity: [call('a1', 'ok', { startedAt: Date.now() + 60_000 })] });
  assert.match(await widgetText(page), /Ran add_item/);
  await setState(page, { activity: [call('a1')] });
  assert.match(await widgetText(page), /connected\s+member-b/);
});

widgetTest(
  'an idle launcher loads nothing until it is clicked',
  { link: 'idle', ui: { start: 'launcher' } },
  async (page) => {
    assert.equal(await widgetText(page), 'Connect an assistant');
    await setState(page, { activity: [] });
    assert.deepEqual(
      (await scripts(page)).filter((it) => !it.startsWith('/chunk')),
      ['/index.js'],
    );
    await click(page, 'Connect an assistant');
    assert.deepEqual(await takeCalls(page), [['show']]);
    await setState(page, { link: 'linked', pairing });
    await shows(page, /Pairing code\s+ABCDE-12345/);
    await click(page, 'Collapse');
    assert.equal(await widgetText(page), 'Connect an assistant');
  },
);

widgetTest(
  'an idle launcher says when the page cannot connect',
  { link: 'idle', ui: { start: 'launcher' } },
  async (page) => {
    await setState(page, { error: 'No WebMCP.' });
    await shows(page, /Disconnected/);
    await click(page, 'Open Tabwire');
    await shows(page, /Assistants cannot reach this page\.\s+No WebMCP\./);
  },
);

widgetTest(
  'a hidden widget appears for a request, a prompt, a connection and show()',
  { link: 'idle', ui: { start: 'hidden' } },
  async (page) => {
    const nobody = { link: 'linked', pairing, roster: [], pendingRequests: [], pendingConfirms: [] };
    for (const [change, pattern] of [
      [{ pendingRequests: [request('r1')] }, /Allow as driver/],
      [{ pendingConfirms: [prompt('c1')] }, /Run it/],
      [one, /Assistant connected/],
    ]) {
      assert.equal(await widgetText(page), '');
      await setState(page, { ...nobody, ...change });
      await shows(page, pattern);
      await setState(page, nobody);
    }
    await page.evaluate(() => window.fake.handle.show());
    await shows(page, /ABCDE-12345/);
  },
);

/** Runs `during` while the site refuses each script that has this text. */
async function without(text, during) {
  const files = [...site.files].filter(([, file]) => file.text.includes(text));
  for (const [path] of files) site.files.delete(path);
  await during().finally(() => files.forEach(([path, file]) => site.files.set(path, file)));
}

widgetTest(
  'a part that does not load says so, and offers to try again',
  { link: 'idle', ui: { start: 'launcher' } },
  async (page) => {
    await without('function startFrame', async () => {
      await click(page, 'Connect an assistant');
      await shows(page, /^Retry$/);
    });
    await mount(page, busy);
    await without('function panelView', async () => {
      await click(page, 'Open Tabwire');
      await shows(page, /This part did not load\.\s+Retry/);
    });
    await click(page, 'Pause');
    assert.deepEqual(await takeCalls(page), [['pause', true]]);
  },
);

widgetTest(
  'a prompt whose fields do not load shows its JSON, and can be answered',
  connected,
  async (page) => {
    await without('function detailsView', () => setState(page, { pendingConfirms: [prompt('c1')] }));
    await shows(page, /Asks to run\s+clear_board\s+\{"all":true\}\s+This part did not load/);
    await click(page, 'Run it');
    assert.deepEqual(await takeCalls(page), [['confirm', 'c1', true]]);
  },
);

widgetTest(
  'with a page token it is a launcher, and gives the steps for each client',
  { pairing, hasPageToken: true, ui: { name: 'Café Acme' }, prepare: hurry },
  async (page) => {
    assert.equal(await widgetText(page), 'Connect an assistant');
    await click(page, 'Connect an assistant');
    await shows(
      page,
      /^Café Acme[^]*custom connector with this address\.\s+https:\/\/relay\.example\/t\/acme\/mcp/,
    );
    assert.doesNotMatch(await widgetText(page), /ABCDE|Tabwire/);
    assert.equal(
      await inWidget(page, (root) => root.querySelector('a').href),
      'https://relay.example/t/acme/account',
    );
    await chooseInWidget(page, 'Choose your assistant', 'Codex');
    await shows(page, /codex mcp add cafe-acme --url https:\/\/relay\.example\/t\/acme\/mcp/);
    await setState(page, { mcpUrl: "javascript:'$(id)/mcp" });
    await shows(page, /--url 'javascript:%27\$\(id\)\/mcp'/);
    assert.equal(await inWidget(page, (root) => root.querySelector('a')), null);
    assert.equal(await pairingCode(page), pairing.code);
    await setState(page, one);
    assert.match(await widgetText(page), /^Assistant connected/);
  },
);

widgetTest(
  "a relay on one's own machine is set up by its command",
  { pairing, mcpUrl: 'http://127.0.0.1:8787/mcp', prepare: hurry },
  async (page) => {
    await click(page, 'More', 'Set up your assistant');
    await shows(page, /tabwire connect claude-desktop/);
  },
);

widgetTest(
  'copies the code, or selects it where there is no clipboard',
  { pairing, prepare: hurry },
  async (page) => {
    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await click(page, 'Copy code');
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), pairing.code);
    await page.evaluate(() => delete Navigator.prototype.clipboard);
    await click(page, 'Copy code');
    assert.equal(await inWidget(page, (root) => String(root.getSelection())), pairing.code);
    await shows(page, /Copy it by hand/);
    await click(page, 'New code');
    assert.deepEqual(await takeCalls(page), [['rotatePairing']]);
  },
);

widgetTest(
  'the QR holds the link if there is one, else the code, with three pixels to a module',
  { pairing },
  async (page) => {
    await click(page, 'QR code');
    await until('the QR', () => inWidget(page, (root) => root.querySelector('canvas') !== null));
    for (const url of [
      undefined,
      'https://relay.eu-west.tabwire.example.com/t/a-rather-long-tenant-name/pair#ABCDE-12345',
    ]) {
      await setState(page, { pairing: { ...pairing, url } });
      const qr = generate(url ?? pairing.code);
      const expected = Array.from({ length: qr.size ** 2 }, (_, i) =>
        qr.get(i % qr.size, Math.floor(i / qr.size)),
      );
      const [drawn, pixels] = await inWidget(
        page,
        (root, size) => {
          const canvas = root.querySelector('canvas');
          const { data } = canvas.getContext('2d').getImageData(4, 4, size, size);
          return [
            Array.from({ length: size ** 2 }, (_, i) => data[i * 4] === 0),
            canvas.clientWidth / canvas.width,
          ];
        },
        qr.size,
      );
      assert.deepEqual(drawn, expected);
      assert.ok(pixels >= 3, `a module has ${pixels} pixels`);
      assert.equal((await widgetText(page)).includes('Scan with a phone to sign in'), url !== undefined);
    }
  },
);

widgetTest(
  'offers Retry while it reconnects, in the card, the pill and the panel',
  { link: 'reconnecting', prepare: hurry },
  async (page) => {
    await click(page, 'Retry');
    await setState(page, one);
    await click(page, 'Retry', 'People', 'Retry');
    assert.deepEqual(await takeCalls(page), Array(3).fill(['reconnect']));
    await setState(page, { link: 'closed', error: 'An administrator ended this room.' });
    assert.match(await widgetText(page), /An administrator ended this room\.$/);
  },
);

widgetTest(
  'Activity says how each call ended, also one that the relay refused',
  {
    ...one,
    activity: [
      call('a4', 'page_busy', { cause: 'paused' }),
      call('a3', 'rate_limited'),
      call('a2', 'new_code'),
      call('a1'),
    ],
  },
  async (page) => {
    await click(page, 'Activity');
    assert.match(await widgetText(page), /add_item\s+Paused\s+member-b[^]*Too many calls[^]*Refused[^]*Done/);
  },
);

widgetTest(
  'a notice goes with its cause, or when it is closed',
  { ...one, ...notice('seat_taken', 'member-c'), prepare: hurry },
  async (page) => {
    assert.match(await widgetText(page), /^Every driver's seat is taken, so member-c is an observer\./);
    await setState(page, notice(null));
    assert.match(await widgetText(page), /^Assistant connected/);
    await setState(page, notice('room_lost'));
    await click(page, 'People');
    await shows(page, /People have to connect again/);
    await click(page, 'Close');
    assert.doesNotMatch(await widgetText(page), /connect again/);
  },
);

widgetTest(
  'works by keyboard alone, and neither steals nor loses the focus',
  { prepare: hurry },
  async (page) => {
    const press = async (key, name) => {
      await page.keyboard.press(key);
      await until(`the focus on ${name}`, async () => (await focused(page)) === name);
    };
    await page.evaluate(() =>
      document.addEventListener('keydown', (event) => event.key === ' ' && event.preventDefault()),
    );
    await page.getByLabel('Page field').focus();
    await setState(page, { pendingRequests: [request('r1'), request('r2', { via: 'page_token' })] });
    assert.equal(await focused(page), null);

    await press('F8', 'member-a asks to use this page.');
    await press('Tab', 'Deny');
    await press('Tab', 'Allow as driver');
    await armedButton(page, 'Allow as driver');
    await page.keyboard.press('Space');
    assert.deepEqual(await takeCalls(page), [['approve', 'r1', 'driver', {}]]);
    await setState(page, { ...one, pendingRequests: [request('r2', { via: 'page_token' })] });
    assert.equal(await focused(page), 'Your own assistant asks to use this page.');
    await setState(page, { pendingRequests: [] });
    assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), 'Page field');

    await press('Tab', 'Open Tabwire');
    await press('Enter', 'Tabwire');
    await shows(page, /Revoke/);
    for (const name of [
      'Pause',
      'Move',
      'Collapse',
      'Connect',
      'People',
      'Share',
      'Activity',
      'People',
      'Make observer',
      'Revoke',
    ])
      await press('Tab', name);
    await armedButton(page, 'Revoke');
    await page.keyboard.press('Enter');
    await shows(page, /End access for member-b\?/);
    await press('Tab', 'Cancel');
    await press('Escape', 'Revoke');
    await press('Escape', 'Open Tabwire');
    assert.deepEqual(await takeCalls(page), []);
  },
);

widgetTest('tells a screen reader who waits and what is disabled', {}, async (page) => {
  await stopTime(page);
  await setState(page, busy);
  assert.deepEqual(await announced(page), [
    'Tabwire: member-a asks to use this page. Press F8 to answer.',
    'Tabwire: member-b asks to run clear_board. Press F8 to answer.',
    'Tabwire: Assistant connected',
  ]);
  const cdp = await page.context().newCDPSession(page);
  const { nodes } = await cdp.send('Accessibility.getFullAXTree');
  const buttons = nodes.filter((node) => node.role?.value === 'button');
  const disabled = buttons.filter((node) => node.properties.some((it) => it.name === 'disabled'));
  assert.deepEqual(
    disabled.map((node) => [node.name.value, node.description.value]),
    [
      ['Allow as driver', 'Can read and make changes, in this tab only.'],
      ['Allow as observer', 'Can read, but not change anything.'],
    ],
  );
});

widgetTest(
  'stays collapsed over a reload, and opens only the queue for someone new',
  { pairing },
  async (page) => {
    await click(page, 'Collapse');
    await mount(page, { pairing });
    assert.equal(await widgetText(page), 'Connect an assistant');
    await setState(page, { pendingRequests: [request('r1')] });
    assert.match(await widgetText(page), /^member-a/);
    await click(page, 'Later');
    await setState(page, { activity: [] });
    assert.match(await widgetText(page), /^Ready to connect\s+1 waiting\s+1$/);
    await click(page, 'Show 1 waiting');
    assert.match(await widgetText(page), /^member-a/);
  },
);

widgetTest('has no timer but for a countdown that is in sight', { pairing }, async (page) => {
  await page.evaluate(() => {
    const { setTimeout } = window;
    window.timersSet = 0;
    window.setTimeout = (...args) => (window.timersSet++, setTimeout(...args));
  });
  const timersAfter = async (change) => {
    await nextFrame(page);
    await page.evaluate(() => (window.timersSet = 0));
    await setState(page, change);
    return page.evaluate(() => window.timersSet);
  };
  assert.equal(await timersAfter({}), 0);
  await setState(page, { pendingRequests: [request('r1', { expiresAt: Date.now() + 900 })] });
  await shows(page, /Expired/);
  assert.equal(await timersAfter({ ...connected, pendingRequests: [] }), 0);
  await setState(page, { pendingRequests: [request('r2')] });
  assert.ok((await timersAfter({})) > 0);
  await click(page, 'Later');
  assert.equal(await timersAfter({}), 0);
});

widgetTest(
  'counts those who wait in the title of a background tab',
  { pendingRequests: [request('r1')] },
  async (page) => {
    assert.equal(await page.title(), 'Board');
    await setTabVisible(page, false);
    assert.equal(await page.title(), '(1) Tabwire: Board');
    await setState(page, { pendingConfirms: [prompt('c1')] });
    assert.equal(await page.title(), '(2) Tabwire: Board');
    await page.evaluate(() => (document.title = 'Renamed'));
    await until('the count', async () => (await page.title()) === '(2) Tabwire: Renamed');
    await setTabVisible(page, true);
    assert.equal(await page.title(), 'Renamed');

    await page.evaluate(() => (document.title = ''));
    await setTabVisible(page, false);
    await setState(page, { pendingRequests: [], pendingConfirms: [] });
    assert.equal(await page.title(), '');

    await mount(page, {
      ...busy,
      ui: { name: 'Acme: Billing' },
      prepare: () => (document.title = '(3) Inbox: all'),
    });
    await setTabVisible(page, false);
    assert.equal(await page.title(), '(2) Acme: Billing:\u2060 (3) Inbox: all');
    await setTabVisible(page, true);
    assert.equal(await page.title(), '(3) Inbox: all');
  },
);

widgetTest('unmounting leaves nothing behind', busy, async (page) => {
  await setTabVisible(page, false);
  await page.evaluate(() => window.fake.unmount());
  await nextFrame(page);
  assert.equal(await page.title(), 'Board');
  await setTabVisible(page, true);
  assert.deepEqual(
    await page.evaluate(() => [
      window.fake.listeners.size,
      document.adoptedStyleSheets.length,
      document.querySelector('tabwire-widget'),
    ]),
    [0, 0, null],
  );
});
