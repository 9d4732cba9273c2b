// A whole lesson on the fleet. The teacher works only the widget, and each test goes on from the last.

import assert from 'node:assert/strict';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { pairThroughWidget } from '../../adapter/dist/testing.js';
import { launchChromium } from '../support/chromium.mjs';
import { connect, read, REVISIONS } from '../support/client.mjs';
import { Cluster } from '../support/cluster.mjs';
import { ROOT } from '../support/command.mjs';
import { joinByHttp } from '../support/guest.mjs';
import { Site } from '../support/site.mjs';
import { until } from '../support/wait.mjs';
import { armedButton, clickWidget, fillWidget, saveFromWidget, widgetText } from '../support/widget.mjs';

const GUESTS = 40;
const MAP_FILES = ['index.html', 'map.css', 'map.js'];

/** The page dials its own host, which here is not the relay. */
async function openMap(browser, site, relay) {
  for (const name of MAP_FILES)
    site.files.set(`/map/${name}`, { text: await readFile(join(ROOT, 'examples/dist/map', name)) });
  const page = await browser.newPage({ reducedMotion: 'reduce' });
  await page.addInitScript((relay) => {
    window.WebSocket = new Proxy(WebSocket, {
      construct: (Socket, [, ...rest]) => new Socket(relay, ...rest),
    });
  }, relay);
  await page.goto(`${site.origin}/map/index.html`);
  return page;
}

describe('a lesson', () => {
  let cluster, browser, site, school, tab, page, driver, link, guests, stops, proposals, record;
  const shown = (pattern) => until(`${pattern}`, async () => pattern.exec(await widgetText(tab)));
  const statusOf = async (guest, proposal) =>
    (await guest.tool('get_proposal', { page, proposal, waitMs: 40_000 })).text;

  /** Each guest waits on the state until it shows the stop. */
  async function walk(indexes) {
    for (const index of indexes) {
      const following = guests.map(async (guest) => {
        for (let stopIndex; stopIndex !== index;) {
          const { json } = await guest.tool('wait_for_page_state', { page, after: guest.version ?? 0 });
          [guest.version, stopIndex] = [json.version, json.value?.walkthrough?.stopIndex];
        }
      });
      assert.equal((await driver.call(page, 'go_to_stop', { index })).json.index, index);
      await Promise.all(following);
    }
  }

  async function match(content) {
    const file = join(cluster.folder, 'record.json');
    await writeFile(file, JSON.stringify(content));
    const { status, stdout, stderr } = await cluster.run('audit', 'match', file, '--tenant', school.name);
    return { status, output: stdout + stderr };
  }

  before(async () => {
    cluster = await Cluster.start();
    site = await Site.start();
    browser = await launchChromium();
    school = cluster.announced.tenants[1];
    tab = await openMap(browser, site, school.page);
    driver = await connect(school.mcp, school.tokens[0]);
    ({ page } = (await pairThroughWidget(tab, (code) => driver.tool('pair_page', { code }))).json);
  });
  after(() => Promise.all([cluster?.stop(), browser?.close(), site?.stop()]));

  it('starts, and 40 guests join from one address, each with a client of their own', async () => {
    await clickWidget(tab, 'Share');
    await clickWidget(tab, 'New session');
    await fillWidget(tab, 'Label', 'Coasts');
    await clickWidget(tab, 'Start session');
    [link] = await shown(/http\S+\/i#[0-9a-f]{32}/);

    const enter = async (_, index) =>
      (await joinByHttp(link, `Guest ${index + 1}`)).connectWithOAuth(REVISIONS[index % 2]);
    guests = await Promise.all(Array.from({ length: GUESTS }, enter));
    for (const guest of guests)
      assert.deepEqual(
        (await guest.pages()).map((it) => [it.page, it.role]),
        [[page, 'observer']],
      );
    await shown(/40 of 40 joined/);
  });

  it('has all follow the first stops, and a capture arrive as an image', async () => {
    const { stopCount } = (await driver.call(page, 'get_stop', { index: 0 })).json;
    stops = Array.from({ length: stopCount }, (_, index) => index);
    await walk(stops.splice(0, Math.floor(stopCount / 2)));

    const capture = await guests[1].sdk.callTool({
      name: 'call_page_tool',
      arguments: { page, tool: 'capture_view' },
    });
    assert.equal(read(capture).json.view.profile, 'tabdock.map.v1');
    const { type, mimeType, data } = capture.content[1];
    assert.deepEqual(
      [type, mimeType, Buffer.from(data, 'base64').toString('hex', 0, 2)],
      ['image', 'image/jpeg', 'ffd8'],
    );
  });

  it("loses no guest and no proposal when the room's owner is killed and the tab reloads", async () => {
    proposals = [];
    for (const [index, guest] of guests.slice(0, 3).entries()) {
      const { structuredContent } = await guest.call(page, 'set_view', { widthM: 20_000 + index });
      proposals.push(structuredContent.proposal);
    }
    await Promise.all([cluster.restart(await cluster.busiestOwner(), 'SIGKILL'), tab.reload()]);
    await armedButton(tab, 'Accept and run');
    await shown(/1 of 3[^]*41 connected|41 connected[^]*1 of 3/);
    await walk(stops);
  });

  it('has one proposal accepted, one dismissed and one withdrawn', async () => {
    await shown(/Guest 1\b[^]*Proposes to run[^]*set_view/);
    await clickWidget(tab, 'Accept and run');
    assert.match(await statusOf(guests[0], proposals[0]), /^accepted: .*ok\.\n.*\n.*"widthM":20000[,}]/);

    await shown(/Guest 2\b[^]*Proposes to run[^]*set_view/);
    await fillWidget(tab, 'Reason for dismissing', 'After the break');
    await clickWidget(tab, 'Dismiss');
    assert.match(await statusOf(guests[1], proposals[1]), /^dismissed: [^]*After the break$/);

    const withdrawn = await guests[2].tool('withdraw_proposal', { page, proposal: proposals[2] });
    assert.match(withdrawn.text, /^withdrawn: /);
    await until('no proposal', async () => !(await widgetText(tab)).includes('Proposes'));
    assert.equal((await driver.call(page, 'get_view')).json.widthM, 20_000);
  });

  it('ends, and every guest is out', async () => {
    const waits = guests.map(async (guest) => {
      for (;;) {
        const reply = await guest.tool('wait_for_page_state', { page, after: guest.version });
        if (reply.outcome !== 'ok') return reply.outcome;
        guest.version = reply.json.version;
      }
    });
    await clickWidget(tab, 'End session');
    assert.deepEqual(await Promise.all(waits), Array(GUESTS).fill('not_attached'));
    for (const guest of guests) await until('no page', async () => (await guest.pages()).length === 0);
    await assert.rejects(joinByHttp(link, 'Late'), /unknown, closed or used up/);
    assert.equal((await driver.call(page, 'get_view')).outcome, 'ok');
  });

  it('leaves a record that matches the log, unless it is altered or trimmed', async () => {
    record = JSON.parse((await saveFromWidget(tab, 'Save JSON')).text);
    assert.equal(record.attachments.filter(({ kind }) => kind === 'guest').length, GUESTS);
    assert.deepEqual(
      record.proposals.map(({ status }) => status),
      ['accepted', 'dismissed', 'withdrawn'],
    );
    await until('the record to match', async () => (await match(record)).status === 0);
    assert.equal((await cluster.run('audit', 'verify', '--tenant', school.name)).status, 0);

    const [first, ...rest] = record.calls;
    for (const [calls, cause] of [
      [[{ ...first, tool: 'get_clock' }, ...rest], /differing/],
      [rest, /unrecorded/],
      [record.calls.slice(0, -1), /unrecorded/],
    ]) {
      const { status, output } = await match({ ...record, calls });
      assert.equal(status, 1, output);
      assert.match(output, cause);
    }
  });
});
