// The real widget on a real relay, worked by real clicks.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { joinByHttp } from '../support/guest.mjs';
import { useScene } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';
import {
  armedButton,
  clickWidget,
  fillWidget,
  pairingCode,
  pairThroughWidget,
  saveFromWidget,
  widgetText,
} from '../support/widget.mjs';

const shownOn = (page) => (pattern) => until(`${pattern}`, async () => pattern.exec(await widgetText(page)));

describe('the widget', () => {
  const scene = useScene();

  it('connects from a launcher for good with one click, and forgets', async () => {
    const options = { ui: { start: 'launcher', name: 'Acme' } };
    const [{ page }, client] = await Promise.all([
      scene.tabs.attach(scene.relay.page, {}, options),
      scene.client('member-1'),
    ]);
    await shownOn(page)(/^Connect an assistant$/);
    const paired = client.tool('pair_page', { code: await pairingCode(page) });
    await clickWidget(page, 'Always allow on this site');
    assert.equal((await paired).json.role, 'driver');

    const next = await scene.open({}, options);
    await shownOn(next.page)(/^Assistant connected\s+member-1\s+Pause$/);
    await next.page.evaluate(() => document.body.appendChild(document.createElement('dialog')).showModal());
    const [{ text }] = await Promise.all([
      client.call(next.id, 'wipe', { id: 'w1' }),
      clickWidget(next.page, 'Run it'),
    ]);
    assert.match(text, /"done":"w1"/);

    await clickWidget(next.page, 'Forget');
    await shownOn(next.page)(/Nobody is connected/);
    await page.bringToFront();
    await shownOn(page)(/^Connect an assistant$/);
  });

  it("hands the driver's seat over, lists a call that the relay refused, and drops a request that was given up", async () => {
    const tab = await scene.open({}, { ui: true });
    const { page } = tab;
    const shown = shownOn(page);
    const [first, second, third] = await Promise.all(
      ['member-2', 'member-3', 'member-4'].map((it) => scene.client(it)),
    );
    const roles = async () =>
      (await tab.state()).roster
        .map(({ name, role }) => `${name} ${role}`)
        .sort()
        .join();
    for (const client of [first, second])
      await pairThroughWidget(page, (code) => client.tool('pair_page', { code }));
    assert.equal(await roles(), 'member-2 driver,member-3 observer');
    for (const name of ['Make driver', 'Hand over']) await clickWidget(page, name);
    await until('the handover', async () => (await roles()) === 'member-2 observer,member-3 driver');

    await first.call(tab.id, 'write');
    await clickWidget(page, 'Activity');
    await shown(/write\s+Not allowed\s+member-2/);
    for (const name of ['Make driver', 'Hand over']) await clickWidget(page, name);
    await until('the handover', async () => (await roles()) === 'member-2 driver,member-3 observer');

    const patience = new AbortController();
    const pairing = third.tool('pair_page', { code: await pairingCode(page) }, { signal: patience.signal });
    await shown(/member-4/);
    patience.abort();
    await assert.rejects(pairing);
    await shown(/^2 connected/);
  });

  it('loads a part at the second try, under a script tag', async () => {
    const { site, context, origin } = scene.tabs;
    const page = await context.newPage();
    const tag = `<script src="/adapter/tabwire.js" data-relay="${scene.relay.page}" data-ui-start="launcher"></script>`;
    site.files.set('/tag', { text: `<!doctype html><title>Tag</title><body>${tag}` });
    const frame = /widget-frame/;
    await page.route(frame, (route) => route.abort());
    await page.route(/widget-panel/, (route) => route.abort(), { times: 1 });
    await page.goto(`${origin}/tag`);
    await page.evaluate(() =>
      document.addEventListener('tabwire:state', ({ detail }) => (window.hasCode = Boolean(detail.pairing))),
    );
    await clickWidget(page, 'Connect an assistant');
    // Each change of the link tries the frame again, so it stays blocked until the last one.
    await page.waitForFunction(() => window.hasCode);
    await armedButton(page, 'Retry');
    await page.unroute(frame);
    await clickWidget(page, 'Retry');
    await shownOn(page)(/\n[^]*Retry/);
    await clickWidget(page, 'Retry');
    await shownOn(page)(/Pairing code/);
  });

  it("starts a session, accepts a guest's proposal, ends it and saves its record", async () => {
    const tab = await scene.open({ proposals: 'all' }, { ui: true });
    const { page } = tab;
    const shown = shownOn(page);
    await tab.admit(await scene.client('member-1'));

    await clickWidget(page, 'Share');
    await clickWidget(page, 'New session');
    await fillWidget(page, 'Label', 'Rivers');
    await clickWidget(page, 'Start session');
    const [link] = await shown(/http\S+\/i#[0-9a-f]{32}/);

    const joined = await joinByHttp(link, 'Guest 7');
    const guest = await connect(joined.mcp, await joined.token());
    await shown(/1 of 40 joined/);

    const { proposal } = (await guest.call(tab.id, 'wipe', { id: 'w1' })).structuredContent;
    await shown(/Guest 7\s+guest[^]*Proposes to run\s+Wipe\s+wipe[^]*Id\s+w1/);
    assert.deepEqual(await tab.reported('start'), []);
    await clickWidget(page, 'Accept and run');
    await until('the result', async () => {
      const { text } = await guest.tool('get_proposal', { page: tab.id, proposal });
      return text.includes('{"done":"w1"}');
    });

    await clickWidget(page, 'End session');
    await shown(/The session has ended/);
    const record = JSON.parse((await saveFromWidget(page, 'Save JSON')).text);
    assert.equal(record.session.label, 'Rivers');
    assert.deepEqual(
      record.calls.map(({ name, tool, outcome, proposalId }) => [name, tool, outcome, proposalId]),
      [['Guest 7', 'wipe', 'ok', proposal]],
    );
    await shown(/Assistant connected/);
  });

  it("offers each session's own record until it is saved or discarded, and warns of it", async () => {
    const tab = await scene.open({}, { ui: true });
    const { page } = tab;
    await tab.admit(await scene.client('member-1'));
    async function teach(label) {
      assert.equal((await tab.act('startSession', { label })).ok, true);
      await clickWidget(page, 'End session');
    }
    const cards = async () =>
      [...(await widgetText(page)).matchAll(/has ended[^]*?M, (\w+)[^]*?(Save its|Sent to)/g)].map(
        ([, label, status]) => `${label}: ${status}`,
      );
    let warnings = 0;
    page.on('dialog', (dialog) => {
      warnings += Number(dialog.type() === 'beforeunload');
      return dialog.accept();
    });

    await teach('Rivers');
    assert.match((await saveFromWidget(page, 'Save JSON')).name, /^tabwire-record-[\d-]+-rivers-2\.json$/);
    assert.deepEqual(await cards(), ['Rivers: Sent to']);
    await teach('Coasts');
    await shownOn(page)(/has ended/);
    assert.deepEqual(await cards(), ['Coasts: Save its']);
    await teach('Hills');
    await tab.reload();
    await shownOn(page)(/Record not saved/);
    await clickWidget(page, 'Open Tabwire');
    await shownOn(page)(/has ended/);
    assert.deepEqual([await cards(), warnings], [['Hills: Save its', 'Coasts: Save its'], 1]);

    await clickWidget(page, 'Discard');
    assert.deepEqual(await cards(), ['Coasts: Save its']);
    const { name, text } = await saveFromWidget(page, 'Save JSON');
    assert.deepEqual([name.slice(31), JSON.parse(text).session.label], ['coasts-4.json', 'Coasts']);
    await tab.reload();
    await shownOn(page)(/Assistant connected\s+member-1/);
    assert.equal(warnings, 1);
  });
});
