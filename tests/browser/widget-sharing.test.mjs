// The widget's invites, agent tokens, sessions and records.

import assert from 'node:assert/strict';
import {
  chooseInWidget,
  clickWidget,
  fillWidget,
  inWidget,
  saveFromWidget,
  widgetText,
} from '../support/widget.mjs';
import {
  focused,
  invite,
  lesson,
  link,
  pairing,
  policy,
  resolveCall,
  session,
  setAnswers,
  setState,
  takeCalls,
  widgetTest,
} from './fake-handle.mjs';

const record = {
  format: 'tabwire.session-record',
  v: 1,
  pageId: 'page-1',
  number: 2,
  session: { sessionId: 's1', label: 'Rivers' },
  startedAt: '2026-01-05T09:00:00.000Z',
  endedAt: '2026-01-05T10:00:00.000Z',
  attachments: [],
  calls: [],
  proposals: [],
  dropped: { attachments: 0, calls: 0, proposals: 0 },
};

const summary = (number, more) => {
  const { session, startedAt, endedAt } = record;
  return { recordId: `page-1:${number}`, session, startedAt, endedAt, saved: false, ...more };
};
const current = summary(3, { session: null, endedAt: null });

async function click(page, ...names) {
  for (const name of names) await clickWidget(page, name);
}
const announced = (page) => inWidget(page, (root) => root.querySelector('[aria-live]').textContent);

widgetTest('sharing is one line, and with invites off only the record is left', { pairing }, async (page) => {
  assert.match(await widgetText(page), /New code\s+Share$/);
  await setState(page, { policy: { ...policy, invites: 'off' } });
  assert.match(await widgetText(page), /New code\s+Session record$/);
});

widgetTest('makes an invite, shows its link once, and closes it', {}, async (page) => {
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await click(page, 'Share', 'Invites');
  assert.doesNotMatch(await widgetText(page), /Can control/);
  await fillWidget(page, 'Label', 'Rivers');
  await chooseInWidget(page, 'Lasts', '15');
  await fillWidget(page, 'Uses', '41');
  await click(page, 'Create link');
  assert.deepEqual(await takeCalls(page), [], 'there are only 40 seats');
  await fillWidget(page, 'Uses', '40');
  await click(page, 'Create link', 'Create link');
  assert.deepEqual(await takeCalls(page), [
    ['invite', { label: 'Rivers', role: 'observer', lifetime: '15m', uses: 40 }],
  ]);

  await resolveCall(page, { ok: true, inviteId: 'i1', link }, { invites: [invite] });
  await click(page, 'Copy invite link');
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), link);
  assert.match(await widgetText(page), /Rivers\s+Watch · 37 of 40 left/);
  await click(page, 'Done', 'Close invite');
  assert.ok(!(await inWidget(page, (root) => root.firstChild.textContent)).includes(link));
  assert.deepEqual(await takeCalls(page), [['cancelInvite', 'i1']]);
});

widgetTest(
  'an invite to control has one use, and a failure gives its reason',
  { policy: { ...policy, invites: 'all' } },
  async (page) => {
    await click(page, 'Share', 'Invites');
    await fillWidget(page, 'Uses', '5');
    await chooseInWidget(page, 'Access', 'Can c');
    await click(page, 'Create link');
    assert.deepEqual(await takeCalls(page), [['invite', { role: 'driver', lifetime: '1h', uses: 1 }]]);
    await resolveCall(page, { ok: false, reason: 'No member is attached.' });
    assert.match(await widgetText(page), /No member is attached\./);
  },
);

widgetTest("shows an agent token's command until the token is cancelled", {}, async (page) => {
  await click(page, 'Share', 'Agent tokens');
  await chooseInWidget(page, 'Lasts', '8');
  await click(page, 'Create token');
  await resolveCall(
    page,
    { ok: true, agentId: 'i1', command: 'claude mcp add twa_0123' },
    { agents: [invite] },
  );
  assert.match(await widgetText(page), /Shown only once\s+claude mcp add twa_0123/);
  await click(page, 'Cancel token');
  assert.deepEqual(await takeCalls(page), [
    ['agentToken', { lifetime: '8h' }],
    ['cancelAgent', 'i1'],
  ]);
  await setState(page, { agents: [] });
  assert.doesNotMatch(await widgetText(page), /twa_/);
});

widgetTest(
  'starts a session within the policy, then extends, renews and ends it',
  { policy: { ...policy, proposals: 'members' } },
  async (page) => {
    await click(page, 'Share', 'New session');
    assert.deepEqual(
      await inWidget(page, (root) => [...root.querySelectorAll('option:disabled')].map((it) => it.value)),
      ['all'],
    );
    await fillWidget(page, 'Label', 'Rivers');
    await fillWidget(page, 'Minutes', '45');
    await fillWidget(page, 'Drivers', '1');
    await click(page, 'Start session');
    assert.deepEqual(await takeCalls(page), [
      [
        'startSession',
        { label: 'Rivers', lengthMinutes: 45, drivers: 1, observers: 40, proposals: 'members' },
      ],
    ]);
    await resolveCall(page, { ok: true }, { session });
    assert.match(await widgetText(page), /Rivers of Europe\s+[\d:]+ left\s+0 of 40 joined/);
    await setAnswers(page, { extendSession: false });
    await click(page, 'Add 15 minutes');
    assert.match(await widgetText(page), /240 minutes at most/);
    await click(page, 'New link', 'End session');
    assert.deepEqual(await takeCalls(page), [['extendSession', 15], ['renewSessionLink'], ['endSession']]);
  },
);

widgetTest(
  'a collapsed widget warns at 5 minutes and at 1, and has no timer without a session',
  {},
  async (page) => {
    await click(page, 'Collapse');
    const start = await page.evaluate(() => {
      let now = Date.now();
      const origin = now - performance.now();
      [Date.now, performance.now] = [() => now, () => now - origin];
      window.setTimeout = (run, wait) => void (window.timer = { wait, fire: () => ((now += wait), run()) });
      return now;
    });
    const fire = () => page.evaluate(() => (window.timer.fire(), window.timer.wait / 60_000));
    await setState(page, { session: { ...session, endsAt: start + 30 * 60_000 } });
    assert.match(await widgetText(page), /^Tabwire\s+Connected$/);
    assert.equal(await fire(), 25);
    assert.match(await widgetText(page), /^Tabwire\s+Session ends within 5 minutes$/);
    assert.equal(await fire(), 4);
    assert.match(await widgetText(page), /^Tabwire\s+Session ends within 1 minute$/);
    assert.equal(await announced(page), 'Tabwire: Session ends within 1 minute');

    await setState(page, { session: null });
    await page.evaluate(() => delete window.timer);
    await setState(page, {});
    assert.equal(await page.evaluate(() => window.timer), undefined);
  },
);

widgetTest('projects the QR, with the count, until Escape or the end', lesson, async (page) => {
  const projected = () =>
    inWidget(page, (root) => {
      const dialog = root.querySelector('dialog');
      return (
        dialog.open && {
          text: dialog.innerText,
          share: dialog.querySelector('canvas').clientHeight / innerHeight,
        }
      );
    });
  await click(page, 'Show QR');
  const { text, share } = await projected();
  assert.match(text, /Rivers of Europe\s+Scan to join\s+40 joined\s+20 proposals/);
  assert.ok(share > 0.9);
  await page.keyboard.press('Escape');
  assert.equal(await projected(), false);
  assert.equal(await focused(page), 'Show QR');

  await click(page, 'Show QR');
  await setState(page, { session: { ...session, link: null, inviteId: null } });
  assert.equal((await projected()).share, 0);
  assert.match((await projected()).text, /used up or closed/);
  await setState(page, { session: null });
  assert.equal(await projected(), false);
});

widgetTest("offers an ended session's record, and reads it only on a click", { session }, async (page) => {
  await setAnswers(page, { sessionRecord: record });
  await click(page, 'Collapse');
  await setState(page, { session: null, records: [current, summary(2)] });
  assert.match(await widgetText(page), /The session has ended/);
  assert.match(await announced(page), /The session has ended/);
  assert.deepEqual(await takeCalls(page), []);
  const json = await saveFromWidget(page, 'Save JSON');
  assert.match(json.name, /^tabwire-record-2026-01-0\d-\d{4}-rivers-2\.json$/);
  assert.deepEqual(JSON.parse(json.text), record);
  const markdown = await saveFromWidget(page, 'Save Markdown');
  assert.match(markdown.name, /\.md$/);
  assert.match(markdown.text, /^# Session record: `Rivers`/);
  const saving = ['sessionRecord', 'markRecordSaved'].map((method) => [method, 'page-1:2']);
  assert.deepEqual(await takeCalls(page), [...saving, ...saving]);
  await click(page, 'Close');
  assert.doesNotMatch(await widgetText(page), /has ended/);
});

widgetTest("a file's name has only the letters and digits of its label", {}, async (page) => {
  await setState(page, { records: [summary(2)] });
  for (const [label, words] of [
    ['../Реки: 7b\u202e.exe', 'реки-7b-exe'],
    ['', 'session'],
  ]) {
    await setAnswers(page, { sessionRecord: { ...record, session: { sessionId: 's1', label } } });
    assert.equal((await saveFromWidget(page, 'Save JSON')).name.slice(31), `${words}-2.json`);
  }
});

widgetTest('saves or discards the chosen record, and says when there is none', {}, async (page) => {
  await setAnswers(page, { sessionRecord: null });
  await setState(page, { records: [current, summary(1, { session: null, startedAt: '2026-01-05T10:00' })] });
  await click(page, 'Share', 'Session record', 'Save JSON');
  assert.match(await widgetText(page), /There is no such record/);
  await chooseInWidget(page, 'Record', '10');
  await click(page, 'Discard');
  assert.deepEqual(await takeCalls(page), [
    ['sessionRecord', 'page-1:3'],
    ['discardRecord', 'page-1:1'],
  ]);
});

widgetTest('a synthetic click makes, accepts, extends and saves nothing', lesson, async (page) => {
  const names = [
    'Accept and run',
    'New link',
    'Add 15 minutes',
    'Start session',
    'Create link',
    'Create token',
    'Save JSON',
    'Save Markdown',
    'Discard',
  ];
  const clicked = await inWidget(
    page,
    (root, names) =>
      [...root.querySelectorAll('button')]
        .filter((it) => names.includes(it.textContent))
        .map((it) => (it.click(), it.textContent)),
    names,
  );
  assert.deepEqual(new Set(clicked), new Set(names));
  assert.deepEqual(await takeCalls(page), []);
});
