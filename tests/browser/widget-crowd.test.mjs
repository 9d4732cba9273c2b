// The People view: drivers, remembered members, guests, agents and many watchers.

import assert from 'node:assert/strict';
import { fillWidget, inWidget, widgetText } from '../support/widget.mjs';
import { click, hurry, setState, takeCalls, widgetTest } from './fake-handle.mjs';
import { connected, invite, remembered, seated, several, watcher } from './widget-states.mjs';

const quick = { prepare: hurry };
const agent = { ...watcher(1), userId: 'agent', name: 'member-1', kind: 'agent', driving: 'forbidden' };

widgetTest(
  'lists people with their roles and clients, and changes roles',
  { ...connected, ...quick },
  async (page) => {
    await click(page, 'Make driver', 'Make observer');
    assert.match(await widgetText(page), /member-b\s+Driver · test-client 1\.0[^]*member-c\s+Observer/);
    assert.deepEqual(await takeCalls(page), [
      ['setRole', 'id-member-c', 'driver'],
      ['setRole', 'id-member-b', 'observer'],
    ]);
  },
);

widgetTest(
  'Make driver says who has the seat, and offers to hand it over',
  {
    ...quick,
    roster: [seated('member-b', 'driver'), seated('member-c', 'observer', { driving: 'taken' })],
  },
  async (page) => {
    await click(page, 'Make driver');
    assert.match(
      await widgetText(page),
      /Hand the seat to member-c\?\s+The driver's seat is taken by member-b\.\s+member-b becomes an observer/,
    );
    assert.deepEqual(await takeCalls(page), []);
    await click(page, 'Hand over');
    assert.deepEqual(await takeCalls(page), [
      ['setRole', 'id-member-c', 'driver', { replace: 'id-member-b' }],
    ]);
  },
);

widgetTest(
  'lists who is always allowed, also while they are away and the relay is down',
  {
    ...quick,
    link: 'reconnecting',
    remembered: [{ ...remembered('member-b'), lastUsedAt: new Date().setDate(new Date().getDate() - 3) }],
  },
  async (page) => {
    await click(page, 'Forget');
    assert.match(
      await widgetText(page),
      /Always allowed on this site\s+member-b\s+Driver · last used 3 days ago/,
    );
    assert.deepEqual(await takeCalls(page), [['show'], ['forget', 'id-member-b']]);
    await setState(page, { remembered: [] });
    assert.doesNotMatch(await widgetText(page), /Always allowed/);
  },
);

widgetTest(
  'watchers are a count, which opens to their marks and controls',
  { ...quick, roster: [watcher(1), agent], invites: [invite] },
  async (page) => {
    await click(page, 'People');
    assert.doesNotMatch(await widgetText(page), /Guest 1/);
    await click(page, '2 watching');
    assert.match(await widgetText(page), /Guest 1\s+guest\s+member-1\s+agent/);
    await click(page, 'Guest 1', 'Make driver', 'Revoke', 'Revoke and close invite');
    assert.deepEqual(await takeCalls(page), [
      ['setRole', 'id-Guest 1', 'driver'],
      ['revoke', 'id-Guest 1'],
      ['revoke', 'id-Guest 1', { closeInvite: true }],
    ]);
    await click(page, 'member-1');
    assert.match(await widgetText(page), /Observer, may not drive[^]*Revoke/);
    assert.doesNotMatch(await widgetText(page), /Make driver/);
  },
);

widgetTest(
  'a search reaches any of 1,000 watchers, with few rows drawn',
  { ...quick, roster: several(1000, watcher) },
  async (page) => {
    await click(page, '1,000 watching');
    await fillWidget(page, 'Find a watcher', 'guest');
    assert.equal(await inWidget(page, (root) => root.querySelectorAll('.watchers li').length), 50);
    assert.match(await widgetText(page), /950 more/);
    await page.keyboard.type(' 987');
    await click(page, 'Guest 987', 'Revoke');
    assert.deepEqual(await takeCalls(page), [['revoke', 'id-Guest 987']]);
  },
);
