import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { violations } from './faults/checker.mjs';

const call = (id, user, outcome) => ({ id, user, tool: 'write', outcomes: [outcome], result: id });
const event = (event, id) => ({ event, tool: 'write', id, callId: `call-${id}` });

/** `a` ends, a reload cuts `b` short, and `c` runs just before its user is revoked. */
const soundHistory = () => ({
  calls: [
    call('a', 'member', 'ok'),
    call('b', 'member', 'outcome_unknown'),
    call('c', 'visitor', 'ok'),
    call('d', 'visitor', 'not_attached'),
  ],
  tabs: [
    {
      pageIds: ['page', 'page'],
      events: [
        ...[event('start', 'a'), event('end', 'a'), event('start', 'b'), { event: 'load' }],
        ...[event('start', 'c'), { event: 'revoke', user: 'visitor' }, event('end', 'c')],
      ],
    },
  ],
  audit: ['a', 'b', 'c'].map((id) => ({ kind: 'intent', id: `call-${id}` })),
});

const BREAKAGES = {
  'a ran twice': ({ tabs: [tab] }) => tab.events.push(event('start', 'a')),
  'b overlapped a': ({ tabs: [tab] }) => tab.events.splice(1, 1),
  'a was acknowledged and never ran': ({ tabs: [tab] }) => tab.events.splice(0, 2),
  'a got the result of b': ({ calls }) => (calls[0].result = 'b'),
  'b ran, and its caller was told timeout': ({ calls }) => (calls[1].outcomes = ['timeout']),
  'c ran unaudited': ({ audit }) => (audit[2].kind = 'outcome'),
  'c ran for a revoked user': ({ tabs: [tab] }) => tab.events.unshift({ event: 'revoke', user: 'visitor' }),
  'page had to pair again': ({ tabs: [tab] }) => tab.pageIds.push('other'),
  'member had to pair again': ({ calls }) => calls.push(call('e', 'member', 'not_attached')),
};

describe('the checker of histories', () => {
  it('passes a sound one', () => assert.deepEqual(violations(soundHistory()), []));

  for (const [violation, breakIt] of Object.entries(BREAKAGES)) {
    it(`finds that ${violation}`, () => {
      const history = soundHistory();
      breakIt(history);
      assert.deepEqual(violations(history), [violation]);
    });
  }
});
