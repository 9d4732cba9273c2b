// Requests, prompts, proposals and holds: what their cards say, and what their buttons do.

import assert from 'node:assert/strict';
import { armedButton, chooseInWidget, fillWidget, inWidget, widgetText } from '../support/widget.mjs';
import {
  announced,
  boxOf,
  click,
  focused,
  hurry,
  setState,
  shows,
  stopTime,
  takeCalls,
  widgetTest,
} from './fake-handle.mjs';
import {
  busy,
  caller,
  connected,
  guest,
  invite,
  lesson,
  order,
  prompt,
  proposal,
  request,
  seated,
  several,
  watcher,
} from './widget-states.mjs';

const quick = { prepare: hurry };
const quiet = { ...lesson, proposals: [] };

/** The text of the fields of a prompt for these arguments, with a bar between its lines. */
async function fieldsOf(page, json, schema = {}) {
  await setState(page, {
    pendingConfirms: [prompt(json, { arguments: json, inputSchema: JSON.stringify(schema) })],
  });
  const text = await inWidget(page, (root) => root.querySelector('.arguments > :first-child').innerText);
  return text.replaceAll('\n', '|');
}

widgetTest(
  'each answer calls the handle, whichever card it is on',
  { ...busy, ...quick, held: 'away' },
  async (page) => {
    assert.match(
      await widgetText(page),
      /On hold: member-b and member-c\.[^]*has been on another page[^]*1 of 3/,
    );
    const expected = {
      'Run it': ['confirm', 'c1', true],
      "Don't run": ['confirm', 'c1', false],
      'Allow as driver': ['approve', 'r1', 'driver', {}],
      'Allow as observer': ['approve', 'r1', 'observer', {}],
      Deny: ['deny', 'r1'],
      'Go on': ['goOn'],
      'Remove them': ['revoke', '*', { closeInvite: true }],
    };
    await click(page, ...Object.keys(expected));
    assert.deepEqual(await takeCalls(page), Object.values(expected));
  },
);

widgetTest(
  'on a new page it asks with one click, and neither names nor removes who goes along',
  {
    ...connected,
    ...quick,
    held: 'moved',
    roster: [seated('member-b', 'driver', { exempt: true }), seated('member-c', 'observer')],
    invites: [invite],
  },
  async (page) => {
    assert.match(
      await widgetText(page),
      /On hold: member-c and anyone with an invite\.\s+This tab has gone to another page\. Until/,
    );
    await click(page, 'Go on', 'Remove them');
    assert.deepEqual(await takeCalls(page), [['goOn'], ['revoke', 'id-member-c'], ['cancelInvite', 'i1']]);
  },
);

widgetTest(
  'one click allows for good, only where that is offered',
  { ...quick, pendingRequests: [request('r1')] },
  async (page) => {
    assert.doesNotMatch(await widgetText(page), /Always|own assistant/);
    await setState(page, { pendingRequests: [request('r2', { via: 'page_token', canRemember: true })] });
    assert.match(await widgetText(page), /Your own assistant asks/);
    await click(page, 'Always allow on this site', 'Allow as driver');
    await setState(page, { pendingRequests: [request('r3', { canRemember: true, driving: 'forbidden' })] });
    await click(page, 'Always allow on this site');
    assert.deepEqual(await takeCalls(page), [
      ['approve', 'r2', 'driver', { remember: true }],
      ['approve', 'r2', 'driver', {}],
      ['approve', 'r3', 'observer', { remember: true }],
    ]);
  },
);

widgetTest(
  'a request says before the click that its sender may not drive, or that the seat is taken',
  { ...connected, ...quick },
  async (page) => {
    const agent = { ...guest(1), kind: 'agent' };
    await setState(page, {
      pendingRequests: [request('r1', { user: agent, via: 'agent_token', driving: 'forbidden' })],
    });
    assert.match(
      await widgetText(page),
      /Guest 1\s+agent[^]*with an agent token\s+They may not make changes/,
    );
    assert.doesNotMatch(await widgetText(page), /driver/);

    await setState(page, {
      pendingRequests: [request('r2', { user: guest(1), via: 'invite', driving: 'taken' })],
    });
    assert.match(await widgetText(page), /with an invite[^]*The driver's seat is taken by member-b\./);
    await click(page, 'Allow as driver', 'Hand over the seat', 'Allow as observer');
    await setState(page, { roster: [seated('one', 'driver'), seated('two', 'driver')] });
    await chooseInWidget(page, "Every driver's seat is taken. Who makes way?", 'one');
    await click(page, 'Hand over the seat');
    assert.deepEqual(await takeCalls(page), [
      ['approve', 'r2', 'driver', {}],
      ['approve', 'r2', 'driver', { replace: 'id-member-b' }],
      ['approve', 'r2', 'observer', {}],
      ['approve', 'r2', 'driver', { replace: 'id-one' }],
    ]);
  },
);

widgetTest(
  "a prompt has the tool's title and name, labelled fields, and the JSON a click away",
  { pendingConfirms: [order] },
  async (page) => {
    assert.match(
      (await widgetText(page)).replace(/\s+/g, ' '),
      /^member-b test-client 1\.0 \(unverified\) Asks to run Place an order place_order Raw JSON Product Green tea, 100 g Quantity 2 Gift wrap Yes Delivery note Leave it at the door/,
    );
    await click(page, 'Raw JSON');
    assert.ok((await widgetText(page)).includes(order.arguments));
  },
);

widgetTest('the fields leave out nothing, and let nothing pass for something else', {}, async (page) => {
  const amount = { properties: { amount: { title: 'Total' } } };
  const line = { properties: { sku: { title: 'Article' } } };
  const cases = [
    ['{"amount":5,"Total":0}', amount, 'Total|5|Total|unexpected|0'],
    ['{"__proto__":1,"constructor":2,"":3,"a b":4}', {}, '__proto__|1|constructor|2|""|3|"a b"|4'],
    [
      '{"a":"","b":null,"c":[],"d":{},"e":false,"f":0}',
      {},
      'a|Empty text|b|No value|c|Empty list|d|Empty|e|No|f|0',
    ],
    ['{"a":"5","b":" x","c":"true"}', {}, 'a|"5"|b|" x"|c|"true"'],
    ['{"amount":1,"amount":900}', amount, 'Total|900'],
    ['{"a":"pay\\u202eme\\u3164\\ud800\\udb40\\udd00"}', {}, 'a|pay\\u202eme\\u3164\\ud800\\udb40\\udd00'],
    ['{"a":{"b":{"c":{"d":{"e":[1]}}}}}', {}, 'a|b|c|d|{"e":[1]}'],
    [
      '{"lines":[{"sku":"A"},{"sku":"B"}]}',
      { $defs: { line }, properties: { lines: { items: { $ref: '#/$defs/line' } } } },
      'Lines|Article|A|Article|B',
    ],
    ['{"amount":7}', { $ref: '#', allOf: [amount, { $ref: '#/nowhere' }] }, 'Total|7'],
    [
      '{"amount":8}',
      { properties: { amount: { title: 3, writeOnly: true, format: 'password' } } },
      'Amount|8',
    ],
    ['{}', amount, 'No details were given.'],
    ['[1]', amount, '[1]'],
  ];
  for (const [json, schema, expected] of cases) assert.equal(await fieldsOf(page, json, schema), expected);
  for (const json of [`{"a":"${'x'.repeat(30_000)}"}`, `{"a":${'['.repeat(9000)}${']'.repeat(9000)}}`])
    assert.ok((await fieldsOf(page, json)).includes(json.slice(10, -10)));
});

widgetTest(
  'hostile text stays text, and leaves the answers in sight',
  { context: { viewport: { width: 320, height: 480 } } },
  async (page) => {
    const name = `<img src=x onerror=alert(1)>\u202e${'W'.repeat(5000)}`;
    const who = { ...caller(name), kind: 'guest', client: { name, version: name } };
    const json = JSON.stringify({ [name]: `${name}${'\n'.repeat(99)}\u{e0041}end` });
    await setState(page, {
      roster: [{ ...watcher(1), ...who }],
      pendingConfirms: [prompt('c1', { caller: who, tool: 'W'.repeat(128), title: name, arguments: json })],
    });
    const text = await widgetText(page);
    assert.ok(text.includes('<img src=x onerror=alert(1)>\\u202eWWW'));
    assert.match(text, /guest[^]*\(unverified\)[^]*\\udb40\\udc41end\s+Scroll to read all/);
    assert.doesNotMatch(text, /\u202e/);
    const { left, top, right, bottom } = await boxOf(page, '.answers');
    assert.ok(left >= 0 && top >= 0 && right <= 320 && bottom <= (await boxOf(page, '.footer')).top);
    await click(page, 'Run it');
    assert.deepEqual(await takeCalls(page), [['confirm', 'c1', true]]);
  },
);

widgetTest(
  "the page's line is asked for once, and may be absent or fail",
  { ui: { describe: true } },
  async (page) => {
    await page.evaluate(() => {
      window.described = [];
      window.describe = ({ tool, arguments: { qty }, caller }) => {
        window.described.push(caller.name);
        if (tool === 'fails') throw new Error('No price.');
        return qty && `<b>Total</b> ${qty * 4}\u202e`;
      };
    });
    await setState(page, { pendingConfirms: [order] });
    await shows(page, /<b>Total<\/b> 8\\u202e\s+Product/);
    await setState(page, { pendingConfirms: [prompt('c3')] });
    await shows(page, /Raw JSON\s+All\s+Yes/);
    await setState(page, { pendingConfirms: [prompt('c4', { tool: 'fails' })] });
    await shows(page, /could not add its summary\.\s+All\s+Yes/);
    assert.deepEqual(await page.evaluate(() => window.described), Array(3).fill('member-b'));
  },
);

for (const [what, line] of [
  ['long', 'Total. '.repeat(300)],
  ['empty', undefined],
]) {
  widgetTest(`a late, ${what} line moves nothing`, { ui: { describe: true } }, async (page) => {
    await page.evaluate(() => void (window.describe = () => new Promise((done) => (window.give = done))));
    await setState(page, { pendingConfirms: [order] });
    await armedButton(page, 'Run it');
    const boxes = () => Promise.all(['.queue', '.arguments', '.answers'].map((it) => boxOf(page, it)));
    const before = await boxes();
    await page.evaluate((it) => window.give(it), line);
    assert.doesNotMatch(await widgetText(page), /Loading/);
    assert.deepEqual(await boxes(), before);
  });
}

for (const viewport of [
  { width: 1280, height: 650 },
  { width: 360, height: 640 },
]) {
  widgetTest(
    `after an answer by mouse, what comes next is in sight at ${viewport.width} px`,
    { ...lesson, ...quick, proposals: [proposal(1)], context: { viewport } },
    async (page) => {
      const isInSight = (name) =>
        inWidget(
          page,
          (root, name) => {
            const button = root.querySelector(`[data-name="${name}"]`);
            const { x, y } = button.getBoundingClientRect();
            return root.elementsFromPoint(x + 20, y + 20).includes(button);
          },
          name,
        );
      await click(page, 'People', 'Accept and run');
      await setState(page, { proposals: [] });
      await setState(page, { proposals: [proposal(2)] });
      assert.ok(await isInSight('Accept and run'));
      await setState(page, { pendingRequests: [request('r1', { via: 'agent_token' })] });
      assert.ok(await isInSight('Allow as observer'));
      assert.match(await widgetText(page), /1 of 2/);
      await setState(page, { pendingRequests: [] });
      assert.ok(await isInSight('Accept and run'));
    },
  );
}

widgetTest(
  'a request does not take the place of the prompt that is being read',
  { pendingConfirms: [order] },
  async (page) => {
    await setState(page, { pendingRequests: [request('r1')] });
    assert.match(await widgetText(page), /Place an order[^]*2 of 2/);
  },
);

widgetTest(
  'pages through proposals, and answers the one that is shown',
  { ...lesson, ...quick },
  async (page) => {
    assert.match(
      await widgetText(page),
      /Guest 1\s+guest[^]*Move the map\s+set_view[^]*Longitude\s+1\.5[^]*1 of 20/,
    );
    await click(page, 'Accept and run', 'Next proposal', 'Dismiss', 'Next proposal');
    await setState(page, { proposals: lesson.proposals.slice(2) });
    await click(page, 'Dismiss', 'Previous proposal', 'Dismiss');
    assert.deepEqual(await takeCalls(page), [
      ['acceptProposal', 'p1'],
      ['dismissProposal', 'p2', null],
      ['dismissProposal', 'p3', null],
      ['dismissProposal', 'p20', null],
    ]);
  },
);

widgetTest(
  'a reason outlasts paging and a request, goes with Dismiss all, and is sent by Enter',
  { ...lesson, ...quick },
  async (page) => {
    await fillWidget(page, 'Reason for dismissing', 'Later');
    await click(page, 'Next proposal', 'Previous proposal');
    await setState(page, { pendingRequests: [request('r1')] });
    await setState(page, { pendingRequests: [] });
    await click(page, 'Dismiss', 'Dismiss');
    await fillWidget(page, 'Reason for dismissing', 'No time');
    await click(page, 'Dismiss all');
    await fillWidget(page, 'Reason for dismissing', 'No');
    await page.keyboard.press('Enter');
    assert.deepEqual(await takeCalls(page), [
      ['dismissProposal', 'p1', 'Later'],
      ['dismissProposal', 'p1', null],
      ['dismissAllProposals', 'No time'],
      ['dismissProposal', 'p1', 'No'],
    ]);
    await setState(page, { proposals: lesson.proposals.slice(1) });
    assert.equal(await focused(page), 'Guest 2 (guest) proposes to run set_view.');
  },
);

widgetTest(
  'once it is collapsed, proposals are only counted, and announced once',
  { ...quiet, ...quick },
  async (page) => {
    await click(page, 'People', 'Collapse');
    await stopTime(page);
    for (const count of [1, 2, 20]) await setState(page, { proposals: several(count, proposal) });
    assert.match(await widgetText(page), /^40 connected[^]*\s20\s+Pause$/);
    assert.deepEqual(await announced(page), [
      'Tabwire: Proposals are waiting',
      'Tabwire: Assistant connected',
    ]);
  },
);
