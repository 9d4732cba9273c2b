// A short session, worked by real clicks on the real widget.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { joinByHttp } from '../support/guest.mjs';
import { useScene } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';
import { clickWidget, fillWidget, saveFromWidget, widgetText } from '../support/widget.mjs';

describe('the widget in a session', () => {
  const scene = useScene();

  it("starts it, accepts a guest's proposal, ends it and saves its record", async () => {
    const tab = await scene.open({ proposals: 'all' }, { ui: true });
    const { page } = tab;
    const shown = (pattern) => until(`${pattern}`, async () => pattern.exec(await widgetText(page)));
    await tab.admit(await scene.client('member-1'));

    await clickWidget(page, 'Share');
    await clickWidget(page, 'New session');
    await fillWidget(page, 'Label', 'Rivers');
    await clickWidget(page, 'Start session');
    const [link] = await shown(/http\S+\/i#[0-9a-f]{32}/);

    const joined = await joinByHttp(link, 'Guest 7');
    const guest = await connect(joined.mcp, await joined.token());
    await shown(/1 of 40 joined[^]*1 watching/);

    const { proposal } = (await guest.call(tab.id, 'wipe', { id: 'w1' })).structuredContent;
    await shown(/Guest 7\s+guest[^]*Proposes to run wipe\s+\{"id":"w1"\}/);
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
    await until('the watchers to go', async () => !/watching/.test(await widgetText(page)));
  });

  it("offers each session's own record until it is saved or discarded, and warns of it", async () => {
    const tab = await scene.open({}, { ui: true });
    const { page } = tab;
    await tab.admit(await scene.client('member-1'));
    async function teach(label) {
      assert.equal((await tab.act('startSession', { label })).ok, true);
      await until('the session', async () => (await widgetText(page)).includes('End session'));
      await tab.act('endSession');
    }
    const cards = async () =>
      [...(await widgetText(page)).matchAll(/has ended[^]*?\d, (\w+)[^]*?(Save its|Sent to)/g)].map(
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
    assert.deepEqual(await cards(), ['Coasts: Save its']);
    await teach('Hills');
    await tab.reload();
    assert.deepEqual([await cards(), warnings], [['Hills: Save its', 'Coasts: Save its'], 1]);

    await clickWidget(page, 'Discard');
    assert.deepEqual(await cards(), ['Coasts: Save its']);
    const { name, text } = await saveFromWidget(page, 'Save JSON');
    assert.deepEqual([name.slice(31), JSON.parse(text).session.label], ['coasts-4.json', 'Coasts']);
    await tab.reload();
    assert.deepEqual([await cards(), warnings], [[], 1]);
  });
});
