// A button that grants or removes takes only a click that its operator meant, and no second click does harm.

import assert from 'node:assert/strict';
import { armedButton, fillWidget, inWidget, widgetText } from '../support/widget.mjs';
import {
  addStyle,
  boxOf,
  centreOf,
  click,
  focused,
  hurry,
  setState,
  setTabVisible,
  stopTime,
  takeCalls,
  widgetTest,
} from './fake-handle.mjs';
import {
  busy,
  call,
  connected,
  lesson,
  prompt,
  proposal,
  recordSummary,
  remembered,
  request,
  seated,
  several,
} from './widget-states.mjs';

const asking = { pendingRequests: [request('r1', { canRemember: true })] };
const disabledButtons = (page) =>
  inWidget(page, (root) => [...root.querySelectorAll('[aria-disabled=true]')].map((it) => it.textContent));

/** Makes the fake handle change its state, as the real one would, when `method` is called. */
const onCall = (page, method, change) =>
  page.evaluate(
    ([method, change]) => {
      const record = window.fake.handle[method];
      window.fake.handle[method] = (...args) => (window.fake.set(change), record(...args));
    },
    [method, change],
  );

widgetTest(
  'a synthetic click grants and removes nothing, even on an armed button',
  {
    ...lesson,
    ...busy,
    ...asking,
    paused: true,
    held: 'away',
    remembered: [remembered('member-b')],
    records: [recordSummary(1)],
    prepare: hurry,
  },
  async (page) => {
    const names = `Always allow on this site,Allow as driver,Allow as observer,Run it,Go on,Remove them,Accept and run,Dismiss all,Resume,
    Make driver,Revoke,Remove everyone,Forget,New link,Add 15 minutes,End session,Create link,Close invite,Create token,Save JSON,Discard`;
    for (const name of names.split(/,\s*/)) {
      await armedButton(page, name);
      await inWidget(page, (root, name) => root.querySelector(`[data-name="${name}"]`).click(), name);
      assert.equal(await inWidget(page, (root) => root.querySelector('.question')), null, name);
    }
    assert.deepEqual(await takeCalls(page), []);
  },
);

widgetTest('an early click grants nothing, but refuses at once', {}, async (page) => {
  await stopTime(page);
  await setState(page, { ...asking, paused: true });
  const granting = ['Always allow on this site', 'Allow as driver', 'Allow as observer', 'Resume'];
  assert.deepEqual(await disabledButtons(page), granting);
  for (const name of [...granting, 'Deny']) await page.mouse.click(...(await centreOf(page, name)));
  await setState(page, { pendingRequests: [], pendingConfirms: [prompt('c1')] });
  for (const name of ['Run it', "Don't run"]) await page.mouse.click(...(await centreOf(page, name)));
  assert.deepEqual(await takeCalls(page), [
    ['deny', 'r1'],
    ['confirm', 'c1', false],
  ]);
});

const taken = { ...connected, pendingRequests: [request('r1', { driving: 'taken' })] };
const disturbances = {
  'another request took its place': (page) =>
    setState(page, { pendingRequests: [request('r2', { driving: 'taken' })] }),
  'the driver who would make way changed': (page) =>
    setState(page, { roster: [seated('member-d', 'driver')] }),
  'the window was resized': (page) => page.setViewportSize({ width: 900, height: 600 }),
  'it moved with no event': (page) =>
    inWidget(page, (root) => void (root.querySelector('aside').style.right = '40px')),
  'the tab came back': (page) => setTabVisible(page, false).then(() => setTabVisible(page, true)),
  'the card was reopened': (page) => click(page, 'Later', 'Show 1 waiting').then(() => widgetText(page)),
};
for (const [what, disturb] of Object.entries(disturbances)) {
  widgetTest(`a click just after ${what} is ignored`, taken, async (page) => {
    await armedButton(page, 'Hand over the seat');
    await stopTime(page);
    await disturb(page);
    await page.mouse.click(...(await centreOf(page, 'Hand over the seat')));
    assert.deepEqual(await takeCalls(page), []);
    assert.ok((await disabledButtons(page)).includes('Hand over the seat'));
  });
}

widgetTest(
  'a press that began before the button moved is ignored',
  { ...connected, paused: true },
  async (page) => {
    await armedButton(page, 'Resume');
    await page.mouse.down();
    await addStyle(page, ':root { --tabwire-bottom: 16px }');
    await armedButton(page, 'Resume');
    await page.mouse.up();
    assert.deepEqual(await takeCalls(page), []);
  },
);

const doubles = {
  Resume: [{ ...connected, paused: true }, 'pause', { paused: false }],
  'Make driver': [
    connected,
    'setRole',
    { roster: [seated('member-b', 'driver'), seated('member-c', 'driver')] },
  ],
  Dismiss: [lesson, 'dismissProposal', { proposals: lesson.proposals.slice(1) }],
  'Accept and run': [lesson, 'acceptProposal', { proposals: [] }],
};
for (const [name, [state, method, change]] of Object.entries(doubles)) {
  widgetTest(
    `a second click after "${name}" does nothing, in the widget or on the page`,
    state,
    async (page) => {
      await onCall(page, method, change);
      await page.evaluate(() => document.addEventListener('click', () => window.fake.calls.push(['page'])));
      const { x, y } = await armedButton(page, name);
      await stopTime(page);
      await page.mouse.click(x, y);
      await widgetText(page);
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
      // A second tap is not always counted as one.
      await page.mouse.click(x + 3, y + 3);
      assert.deepEqual(
        (await takeCalls(page)).map(([called]) => called),
        [method],
      );
    },
  );
}

widgetTest(
  'Enter, held or pressed twice, does not undo itself',
  { ...connected, paused: true },
  async (page) => {
    await onCall(page, 'pause', { paused: false });
    await armedButton(page, 'Resume');
    for (const key of ['F8', 'Tab']) await page.keyboard.press(key);
    await stopTime(page);
    await page.keyboard.press('Enter');
    assert.equal(await focused(page), 'Pause');
    for (let count = 0; count < 3; count++) await page.keyboard.down('Enter');
    assert.deepEqual(await takeCalls(page), [['pause', false]]);
  },
);

widgetTest(
  'what removes people or ends a session asks first, and its answer is armed too',
  {
    ...lesson,
    proposals: [],
    remembered: [remembered('member-1')],
    prepare: hurry,
  },
  async (page) => {
    const expected = {
      Revoke: ['revoke', 'id-member-1'],
      Forget: ['forget', 'id-member-1'],
      'Remove everyone': ['revoke', '*'],
      'End session': ['endSession'],
    };
    async function openQuestion(name) {
      const { x, y } = await armedButton(page, name);
      await page.mouse.click(x, y);
    }
    for (const [name, call] of Object.entries(expected)) {
      await openQuestion(name);
      assert.match(await widgetText(page), /\?\n[^]*Cancel/);
      await click(page, 'Cancel');
      assert.deepEqual(await takeCalls(page), []);
      await click(page, name);
      assert.deepEqual(await takeCalls(page), [call]);
    }
    const { x, y } = await armedButton(page, 'End session');
    await stopTime(page);
    await page.mouse.click(x, y);
    await page.mouse.click(...(await centreOf(page, 'End session')));
    assert.deepEqual(await takeCalls(page), []);
    await setState(page, { session: { ...lesson.session, sessionId: 's2' } });
    assert.doesNotMatch(await widgetText(page), /End this session\?/);
  },
);

const quiet = { ...lesson, roster: lesson.roster.slice(0, 1), proposals: [], activity: [] };
const targets = {
  'Accept and run': { ...quiet, proposals: [proposal(1)] },
  'Add 15 minutes': quiet,
  Resume: { ...quiet, paused: true },
  'Allow as driver': { ...quiet, ...asking },
  'Create link': quiet,
};
for (const [name, state] of Object.entries(targets)) {
  widgetTest(
    `arrivals and a stream of calls neither move nor disarm "${name}"`,
    { ...state, prepare: hurry },
    async (page) => {
      const { x, y } = await armedButton(page, name);
      await stopTime(page);
      for (const count of [1, 2, 20]) {
        await setState(page, { proposals: several(count, proposal) });
        await setState(page, {
          roster: lesson.roster.slice(0, 2 * count),
          activity: several(count, (it) => call(`a${it}`, 'running')),
        });
      }
      await page.mouse.click(x, y);
      assert.equal((await takeCalls(page)).length, 1);
    },
  );
}

widgetTest(
  'arrivals leave a field where it is, with the focus',
  { ...quiet, prepare: hurry },
  async (page) => {
    await click(page, 'Invites');
    await fillWidget(page, 'Label', 'Riv');
    const before = await boxOf(page, 'input:focus');
    await setState(page, { ...lesson, ...asking });
    await page.keyboard.type('ers');
    assert.deepEqual(await boxOf(page, 'input:focus'), before);
    assert.equal(await inWidget(page, (root) => root.activeElement.value), 'Rivers');
  },
);
