// The widget's invites, agent tokens, sessions and records.

import assert from 'node:assert/strict';
import {
  armedButton,
  chooseInWidget,
  fillWidget,
  inWidget,
  saveFromWidget,
  widgetText,
} from '../support/widget.mjs';
import {
  announced,
  click,
  focused,
  hurry,
  resolveCall,
  setAnswers,
  setState,
  shows,
  takeCalls,
  widgetTest as anyWidgetTest,
} from './fake-handle.mjs';
import {
  connected,
  invite,
  lesson,
  link,
  policy,
  recordSummary as summary,
  several,
  session,
  watcher,
} from './widget-states.mjs';

const widgetTest = (name, given, run) => anyWidgetTest(name, { prepare: hurry, ...given }, run);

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

const current = summary(3, { session: null, endedAt: null });

widgetTest(
  'with invites off there is no Share, and the record is still there',
  { policy: { ...policy, invites: 'off' } },
  async (page) => {
    await click(page, 'Activity');
    assert.match(await widgetText(page), /People\s+Activity\s+Session record/);
  },
);

widgetTest(
  'an invite that lasts past midnight says so',
  { context: { timezoneId: 'UTC' }, prepare: () => (document.documentElement.lang = 'en-GB') },
  async (page) => {
    const at = (days) => new Date(Date.now() + days * 86_400_000).setUTCHours(21, 41);
    await setState(page, {
      invites: [0, 1].map((days) => ({ ...invite, inviteId: `i${days}`, expiresAt: at(days) })),
    });
    await click(page, 'Invites');
    assert.match(await widgetText(page), /until 21:41[^]*until tomorrow at 21:41/);
  },
);

widgetTest(
  'who may propose stays as it was chosen for the next session, within the policy',
  { policy: lesson.policy },
  async (page) => {
    const started = async () => (await takeCalls(page))[0][1].proposals;
    await click(page, 'New session');
    await chooseInWidget(page, 'Who may propose changes', 'Members');
    await click(page, 'Start session');
    assert.equal(await started(), 'members');
    await resolveCall(page, { ok: true }, { session, policy: { ...lesson.policy, proposals: 'members' } });
    // The policy may widen again only after the session has gone.
    await setState(page, { session: null });
    for (const [proposals, expected] of [
      ['all', 'members'],
      ['off', 'off'],
    ]) {
      await setState(page, { policy: { ...lesson.policy, proposals } });
      await click(page, 'Start session');
      assert.equal(await started(), expected);
      await resolveCall(page, { ok: true });
    }
  },
);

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
  assert.match(await widgetText(page), /Rivers\s+Can watch · 37 of 40 left/);
  await click(page, 'Done', 'Close invite');
  assert.ok(!(await inWidget(page, (root) => root.firstChild.textContent)).includes(link));
  assert.deepEqual(await takeCalls(page), [['cancelInvite', 'i1']]);
});

widgetTest(
  'an invite to control has one use, and a failure gives its reason',
  { ...connected, policy: { ...policy, maxDrivers: 1, invites: 'all' } },
  async (page) => {
    await click(page, 'Share', 'Invites');
    await fillWidget(page, 'Uses', '5');
    await chooseInWidget(page, 'Access', 'Can c');
    assert.match(await widgetText(page), /Every driver's seat is taken\. You can hand one over/);
    await fillWidget(page, 'Label', '');
    await page.keyboard.press('Enter');
    assert.deepEqual(await takeCalls(page), [['invite', { role: 'driver', lifetime: '1h', uses: 1 }]]);
    await resolveCall(page, { ok: false, code: 'no_sponsor', reason: 'No member is attached.' });
    assert.match(await widgetText(page), /Connect your own assistant first\./);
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
  assert.match(await widgetText(page), /Shown only once\s+Done\s+claude mcp add twa_0123/);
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
      await inWidget(page, (root) => [...root.querySelectorAll('option')].map((it) => it.value)),
      ['off', 'members'],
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
    assert.match(await widgetText(page), /Rivers of Europe\s+0 of 40 joined\s+[\d:]+ left/);
    await setAnswers(page, { extendSession: false });
    await click(page, 'Add 15 minutes');
    assert.match(await widgetText(page), /240 minutes at most/);
    await click(page, 'New link', 'End session');
    assert.deepEqual(await takeCalls(page), [['extendSession', 15], ['renewSessionLink'], ['endSession']]);
  },
);

widgetTest(
  'a collapsed widget warns at 5 minutes and at 1, and has no timer without a session',
  { prepare: undefined },
  async (page) => {
    const start = await page.evaluate(() => {
      let now = Date.now();
      const origin = now - performance.now();
      [Date.now, performance.now] = [() => now, () => now - origin];
      window.setTimeout = (run, wait) => void (window.timer = { wait, fire: () => ((now += wait), run()) });
      return now;
    });
    const fire = () => page.evaluate(() => (window.timer.fire(), window.timer.wait / 60_000));
    await setState(page, { session: { ...session, endsAt: start + 30 * 60_000 } });
    assert.match(await widgetText(page), /^Tabwire\s+Ready to connect\s+Pause$/);
    assert.equal(await fire(), 25);
    assert.match(await widgetText(page), /Session ends within 5 minutes/);
    assert.equal(await fire(), 4);
    assert.match(await widgetText(page), /Session ends within 1 minute/);
    assert.deepEqual(await announced(page), ['Tabwire: Session ends within 1 minute']);

    await setState(page, { session: null });
    await page.evaluate(() => delete window.timer);
    await setState(page, {});
    assert.equal(await page.evaluate(() => window.timer), undefined);
  },
);

widgetTest('projects the QR, and says to scan it only while that can work', lesson, async (page) => {
  const projected = () => inWidget(page, (root) => root.querySelector('.projector')?.innerText);
  const qrShare = () =>
    inWidget(page, (root) => (root.querySelector('.projector canvas')?.clientHeight ?? 0) / innerHeight);
  await armedButton(page, 'Show QR');
  await inWidget(page, (root) => root.querySelector('[data-name="Show QR"]').focus());
  await page.keyboard.press('Enter');
  await shows(page, /Close QR\s+Rivers of Europe\s+Scan to join\s+39 joined\s+20 waiting/);
  assert.ok((await qrShare()) > 0.9);
  await page.keyboard.press('Escape');
  assert.equal(await projected(), undefined);
  assert.equal(await focused(page), 'Show QR');

  await click(page, 'Show QR');
  await setState(page, { roster: several(40, watcher) });
  assert.match(await projected(), /Every seat is taken/);
  for (const [change, pattern] of [
    [{ link: 'reconnecting' }, /Europe\s+This tab is offline/],
    [{ link: 'linked', session: { ...session, link: null, inviteId: null } }, /Europe\s+The link is closed/],
  ]) {
    await setState(page, change);
    assert.match(await projected(), pattern);
    assert.equal(await qrShare(), 0);
  }
  await setState(page, { session: null });
  assert.equal(await projected(), undefined);
});

widgetTest("offers an ended session's record, and reads it only on a click", { session }, async (page) => {
  await setAnswers(page, { sessionRecord: record });
  await setState(page, { session: null, records: [current, summary(2)] });
  await shows(page, /The session has ended/);
  assert.deepEqual(await announced(page), ['Tabwire: The session has ended']);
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
  await setState(page, { records: [current, summary(1, { session: null })] });
  await click(page, 'Save JSON');
  assert.match(await widgetText(page), /There is no such record/);
  await click(page, 'Record');
  await page.keyboard.press('ArrowDown');
  await click(page, 'Discard');
  assert.deepEqual(await takeCalls(page), [
    ['sessionRecord', 'page-1:3'],
    ['discardRecord', 'page-1:1'],
  ]);
});
