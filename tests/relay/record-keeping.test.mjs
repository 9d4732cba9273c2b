// The tab's side of the session record, without a browser.

import assert from 'node:assert/strict';
import { beforeEach, test } from 'node:test';
import { build } from 'esbuild';
import { ROOT } from '../support/command.mjs';

const contents = ['index', 'markdown']
  .map((name) => `export * from './adapter/src/record/${name}.ts';`)
  .join('');
const { outputFiles } = await build({
  stdin: { contents, resolveDir: ROOT },
  bundle: true,
  format: 'esm',
  write: false,
});
const { Records, toMarkdown } = await import(
  `data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`
);

const caller = { userId: 'member-1', name: 'member-1', kind: 'member', client: null };
const seat = (userId, role = 'observer') => ({ userId, name: userId, kind: 'guest', role, inviteId: null });
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

let records, listed, stored, quota, path;
const open = () =>
  new Records(
    () => path,
    (list) => (listed = list),
  );
const begin = (record, session = null, pageId = 'pg_1') =>
  records.note({ type: 'record', pageId, record, session });
const call = (callId, outcome = 'ok', record = 1) =>
  records.note({
    type: 'call',
    record,
    callId,
    caller,
    tool: 'add',
    proposalId: null,
    confirmedIn: null,
    outcome,
  });
const outcomes = (which) => records.get(which).calls.map(({ callId, outcome }) => `${callId} ${outcome}`);

const held = () => listed.map(({ recordId, saved }) => `${recordId}${saved ? ' saved' : ''}`);

/** A session with one call, which leaves the next record current. */
function teach(number, outcome = 'ok') {
  begin(number, { sessionId: `ses_${number}`, label: '' });
  call(`c${number}`, outcome, number);
  begin(number + 1);
}

function reload() {
  records.save();
  records = open();
  records.load();
}

beforeEach((t) => {
  [stored, quota, path] = [new Map(), Infinity, 'key'];
  globalThis.sessionStorage = {
    getItem: (key) => stored.get(key) ?? null,
    removeItem: (key) => stored.delete(key),
    setItem: (key, value) => (value.length > quota ? assert.fail('full') : stored.set(key, value)),
  };
  t.mock.method(console, 'warn', () => {});
  records = open();
  begin(1);
});

test('a queued note keeps its time, and is applied before a record is read, stored or ended', (t) => {
  t.mock.timers.enable({ apis: ['Date'] });
  const queue = (callId, outcome) =>
    records.queue(JSON.stringify({ type: 'call', record: 1, callId, caller, tool: 'add', outcome }));
  queue('a', 'running');
  t.mock.timers.tick(5000);
  assert.equal(Date.parse(records.get('current').calls[0].at), 0);
  queue('b', 'ok');
  reload();
  queue('c', 'ok');
  begin(2);
  assert.deepEqual(outcomes('previous'), ['a running', 'b ok', 'c ok']);
  records.markSaved('previous');
  queue('a', 'ok');
  assert.ok(!held().includes('pg_1:1 saved'));
});

test('a new record archives the old one, where its calls still end', () => {
  call('a', 'running');
  begin(2, { sessionId: 'ses_1', label: '' });
  call('b', 'running', 2);
  call('a', 'ok');
  begin(3);
  call('b', 'timeout', 2);
  begin(1, null, 'pg_2');
  call('c');
  assert.deepEqual(['previous', 'ended', 'current'].map(outcomes), [['a ok'], ['b timeout'], ['c ok']]);
  assert.deepEqual(
    [records.discard('ended'), records.discard('ended'), records.get('ended')],
    [true, false, null],
  );
  assert.equal(records.discard('current'), true);
  call('d');
  assert.deepEqual(outcomes('current'), ['d ok']);
});

test('every record is kept until it is saved or discarded, across a reload', () => {
  for (const number of [2, 4, 6]) teach(number);
  reload();
  assert.deepEqual(held(), ['pg_1:7', 'pg_1:6', 'pg_1:4', 'pg_1:2']);
  assert.deepEqual(['ended', 'pg_1:4', 'pg_1:2'].map(outcomes), [['c6 ok'], ['c4 ok'], ['c2 ok']]);

  assert.deepEqual([records.markSaved('pg_1:2'), records.markSaved('current')], [true, false]);
  assert.deepEqual([records.discard('ended'), records.discard('ended')], [true, false]);
  reload();
  assert.deepEqual([held(), records.get('ended')], [['pg_1:7', 'pg_1:4', 'pg_1:2 saved'], null]);
  assert.equal('saved' in records.get('pg_1:2'), false);
  teach(8);
  assert.deepEqual(held(), ['pg_1:9', 'pg_1:8', 'pg_1:4']);
});

test('a record that changes after it was saved is unsaved again', () => {
  teach(2, 'running');
  records.markSaved('ended');
  call('c2', 'running', 2);
  assert.deepEqual(held(), ['pg_1:3', 'pg_1:2 saved']);
  call('c2', 'ok', 2);
  assert.deepEqual(held(), ['pg_1:3', 'pg_1:2']);
});

test('a page that comes back from the cache follows what a later page did', () => {
  for (const number of [2, 4]) teach(number);
  const cached = records;
  reload();
  records.discard('pg_1:2');
  records.save();
  cached.load();
  assert.deepEqual(held(), ['pg_1:5', 'pg_1:4']);
});

test("a router that comes to another page's path does not overwrite its records", () => {
  teach(2);
  records.save();
  [records, path] = [open(), 'elsewhere'];
  records.load();
  begin(1, null, 'pg_2');
  path = 'key';
  reload();
  assert.deepEqual([records.get('current').pageId, outcomes('pg_1:2')], ['pg_2', ['c2 ok']]);
});

test("closing leaves only the sessions' unsaved records for the next attachment", () => {
  call('outside');
  for (const number of [2, 4]) teach(number);
  records.close();
  records.discard('ended');
  open().load();
  assert.deepEqual(held(), ['pg_1:2']);
});

test('what 0.1.0 stored loads, and its ended record counts as unsaved', () => {
  const none = { attachments: 0, calls: 0, proposals: 0 };
  const record = (number, session, endedAt) => ({
    format: 'tabwire.session-record',
    v: 1,
    pageId: 'pg_1',
    number,
    session,
    startedAt: '2026-01-05T09:00:00.000Z',
    endedAt,
    attachments: [{ ...seat('a'), joinedAt: '2026-01-05T09:00:00.000Z', leftAt: null, roleChanges: [] }],
    calls: [],
    proposals: [],
    dropped: none,
  });
  const old = {
    current: record(3, null, null),
    ended: record(2, { sessionId: 'ses_1', label: 'Rivers' }, '2026-01-05T10:00:00.000Z'),
    previous: record(1, null, '2026-01-05T09:00:00.000Z'),
  };
  const lastDropped = { attachments: [], calls: [], proposals: [] };
  stored.set('key', JSON.stringify(Object.entries(old).map(([name, it]) => [name, { ...it, lastDropped }])));
  records = open();
  records.load();
  for (const [name, it] of Object.entries(old)) assert.deepEqual(records.get(name), it);
  assert.deepEqual(held(), ['pg_1:3', 'pg_1:2', 'pg_1:1']);
});

test("full storage keeps a session's unsaved record next, and a tab that was only frozen loses none", () => {
  times(8, (index) => call(`outside${index}`));
  teach(2);
  quota = 2000;
  records.save();
  records.load();
  assert.deepEqual(held(), ['pg_1:3', 'pg_1:2', 'pg_1:1']);
  reload();
  assert.deepEqual(held(), ['pg_1:3', 'pg_1:2']);
});

test('stays follow the roster', () => {
  for (const roster of [[seat('a')], [seat('a')], [seat('a', 'driver')], [], [seat('a')]])
    records.follow(roster);
  const stays = records.get('current').attachments;
  assert.deepEqual(
    stays.map(({ role, roleChanges, leftAt }) => [role, roleChanges.map((it) => it.role), leftAt !== null]),
    [
      ['observer', ['driver'], true],
      ['observer', [], false],
    ],
  );
});

test('what is past a limit is counted once, across a reload', () => {
  for (const [outcome, status] of [
    ['running', 'pending'],
    ['ok', 'dismissed'],
  ]) {
    times(5003, (index) => call(`c${index}`, outcome));
    times(1002, (index) =>
      records.note({ type: 'proposal', proposalId: `p${index}`, caller, tool: 'add', status }),
    );
    records.follow(times(1000, (index) => seat(`guest-${index}`)));
    reload();
  }
  const { calls, proposals, attachments, dropped } = records.get('current');
  assert.deepEqual([calls.length, proposals.length, attachments.length], [5000, 1000, 500]);
  assert.deepEqual(dropped, { calls: 3, proposals: 2, attachments: 500 });
  assert.equal(stored.size, 0);
});

test('full storage keeps the current record first', () => {
  times(100, (index) => call(`c${index}`));
  begin(2);
  call('kept', 'ok', 2);
  quota = 2000;
  reload();
  assert.deepEqual([outcomes('current'), records.get('previous')], [['kept ok'], null]);
});

test('a damaged value or blocked storage changes nothing', () => {
  call('a');
  records.save();
  const whole = stored.get('key');
  for (const damaged of [
    '{',
    'null',
    '[1]',
    '[["current",{}]]',
    whole.replace('"calls":[', '"calls":[null,'),
  ]) {
    stored.set('key', damaged);
    records.load();
  }
  delete globalThis.sessionStorage;
  records.save();
  records.load();
  assert.deepEqual(outcomes('current'), ['a ok']);
});

test("Markdown keeps people's text in one code span", () => {
  records.follow([{ ...seat('guest-7'), name: '`|\n# <b>[x](y)\u202e' }]);
  assert.match(
    toMarkdown(records.get('current')),
    /^\| `[^`|]+ # <b>\[x\]\(y\)` \(guest, `guest-7`\) \| observer \|/m,
  );
});
