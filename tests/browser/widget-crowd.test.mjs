// The widget with guests, agents, many watchers and many proposals.

import assert from 'node:assert/strict';
import axe from 'axe-core';
import { armedButton, clickWidget, fillWidget, inWidget, widgetText } from '../support/widget.mjs';
import {
  busy,
  focused,
  invite,
  lesson,
  link,
  policy,
  proposal,
  request,
  resolveCall,
  session,
  setState,
  several,
  stopTime,
  takeCalls,
  watcher,
  widgetTest,
} from './fake-handle.mjs';

const agent = { ...watcher(1), userId: 'agent', name: 'member-1', kind: 'agent' };

widgetTest('a request says how it came, and offers only what its sender may be', {}, async (page) => {
  await setState(page, { pendingRequests: [{ ...request('r1'), user: watcher(1), via: 'invite' }] });
  assert.match(await widgetText(page), /Guest 1\s+guest[^]*with an invite/);
  assert.doesNotMatch(await widgetText(page), /driver/);
  await setState(page, { policy: lesson.policy });
  assert.match(await widgetText(page), /Allow as driver/);
  await setState(page, { pendingRequests: [{ ...request('r2'), user: agent, via: 'agent_token' }] });
  assert.match(await widgetText(page), /member-1\s+agent[^]*with an agent token/);
  assert.doesNotMatch(await widgetText(page), /driver/);
  await clickWidget(page, 'Allow as observer');
  assert.deepEqual(await takeCalls(page), [['approve', 'r2', 'observer']]);
});

widgetTest(
  'watchers are a count, which opens to their marks and controls',
  { roster: [watcher(1), agent], invites: [invite] },
  async (page) => {
    assert.doesNotMatch(await widgetText(page), /Guest 1/);
    await clickWidget(page, '2 watching');
    assert.match(await widgetText(page), /Guest 1\s+guest\s+member-1\s+agent/);
    await clickWidget(page, 'Guest 1guest');
    assert.doesNotMatch(await widgetText(page), /Make driver/);
    await setState(page, { policy: { ...policy, invites: 'all' } });
    for (const name of ['Make driver', 'Revoke', 'Revoke and close invite']) await clickWidget(page, name);
    assert.deepEqual(await takeCalls(page), [
      ['setRole', 'id-Guest 1', 'driver'],
      ['revoke', 'id-Guest 1'],
      ['revoke', 'id-Guest 1', { closeInvite: true }],
    ]);
    await clickWidget(page, 'member-1agent');
    assert.match(await widgetText(page), /Revoke/);
    assert.doesNotMatch(await widgetText(page), /Make driver/);
  },
);

widgetTest(
  'a search reaches any of 1,000 watchers, with few rows drawn',
  { roster: several(1000, watcher) },
  async (page) => {
    const rows = () => inWidget(page, (root) => root.querySelectorAll('.watchers li').length);
    assert.equal(await rows(), 0);
    await clickWidget(page, '1,000 watching');
    await fillWidget(page, 'Find a watcher', 'guest');
    assert.equal(await rows(), 50);
    assert.match(await widgetText(page), /950 more/);
    await page.keyboard.type(' 987');
    for (const name of ['Guest 987guest', 'Revoke']) await clickWidget(page, name);
    assert.deepEqual(await takeCalls(page), [['revoke', 'id-Guest 987']]);
  },
);

widgetTest('pages through proposals, and answers the one that is shown', lesson, async (page) => {
  assert.match(await widgetText(page), /1 of 20[^]*Guest 1\s+guest[^]*set_view\s+\{"lon":1\.5,/);
  for (const name of ['Accept and run', 'Next proposal', 'Dismiss', 'Next proposal'])
    await clickWidget(page, name);
  await fillWidget(page, 'Reason for dismissing', 'Later');
  await setState(page, { proposals: lesson.proposals.slice(2) });
  for (const name of ['Dismiss', 'Previous proposal', 'Dismiss', 'Dismiss all'])
    await clickWidget(page, name);
  assert.deepEqual(await takeCalls(page), [
    ['acceptProposal', 'p1'],
    ['dismissProposal', 'p2', null],
    ['dismissProposal', 'p3', 'Later'],
    ['dismissProposal', 'p20', null],
    ['dismissAllProposals'],
  ]);
});

widgetTest('a click meant for one proposal does not answer the next', lesson, async (page) => {
  const dismiss = await armedButton(page, 'Dismiss');
  const accept = await armedButton(page, 'Accept and run');
  await stopTime(page);
  await setState(page, { proposals: lesson.proposals.slice(1) });
  await page.mouse.click(accept.x, accept.y);
  await page.mouse.move(dismiss.x, dismiss.y);
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.deepEqual(await takeCalls(page), []);
});

const quiet = { ...lesson, roster: lesson.roster.slice(0, 1), proposals: [], activity: [] };
const targets = {
  'Accept and run': [{ ...quiet, session: null, pairing: null, proposals: [proposal(1)] }],
  'Add 15 minutes': [quiet],
  Resume: [{ ...quiet, paused: true }],
  'Allow as driver': [{ ...quiet, session: null, pendingRequests: [request('r1')] }],
  'Create link': [quiet, 'Share', 'Invites'],
};
for (const [name, [state, ...path]] of Object.entries(targets)) {
  widgetTest(`arrivals neither move nor disarm "${name}"`, state, async (page) => {
    for (const step of path) await clickWidget(page, step);
    const { x, y } = await armedButton(page, name);
    await stopTime(page);
    for (const count of [1, 2, 20]) {
      await setState(page, { proposals: several(count, proposal) });
      await setState(page, {
        roster: lesson.roster.slice(0, 2 * count + 1),
        activity: lesson.activity.slice(0, count),
      });
    }
    await page.mouse.click(x, y);
    assert.equal((await takeCalls(page)).length, 1);
  });
}

widgetTest('arrivals leave a field where it is, and a count leads to them', quiet, async (page) => {
  const place = () => inWidget(page, (root) => Math.round(root.activeElement.getBoundingClientRect().top));
  for (const name of ['Share', 'Invites']) await clickWidget(page, name);
  await fillWidget(page, 'Label', 'Riv');
  await page.mouse.move(0, 0);
  const before = await place();
  await setState(page, lesson);
  await page.keyboard.type('ers');
  assert.ok(Math.abs((await place()) - before) <= 1);
  assert.equal(await inWidget(page, (root) => root.activeElement.value), 'Rivers');
  await clickWidget(page, 'Show 20 proposals');
  assert.equal(await inWidget(page, (root) => root.querySelector('.body').scrollTop), 0);
});

widgetTest('proposals do not open the panel, and are announced once', quiet, async (page) => {
  await clickWidget(page, 'Collapse');
  await inWidget(page, (root) => {
    window.announced = [];
    new MutationObserver((changes) =>
      window.announced.push(...changes.map((it) => it.target.textContent)),
    ).observe(root.querySelector('[aria-live]'), { subtree: true, childList: true });
  });
  for (let count = 1; count <= 20; count++) {
    await setState(page, { proposals: several(count, proposal), roster: several(count, watcher) });
  }
  assert.match(await widgetText(page), /^Tabwire\s+20 proposals$/);
  assert.deepEqual(await page.evaluate(() => window.announced), ['Tabwire: Proposals are waiting']);
});

widgetTest('after an answer by keyboard, the focus stays with the proposals', lesson, async (page) => {
  await fillWidget(page, 'Reason for dismissing', 'No');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  assert.deepEqual(await takeCalls(page), [['dismissProposal', 'p1', 'No']]);
  await setState(page, { proposals: lesson.proposals.slice(1) });
  assert.equal(await focused(page), 'Proposals');
});

for (const [colorScheme, width] of [
  ['light', 1280],
  ['dark', 320],
]) {
  widgetTest(`axe finds nothing, and all fits, in ${colorScheme} at ${width} px`, {}, async (page) => {
    // axe cannot see into a closed root.
    await page.addInitScript(() => {
      const { attachShadow } = Element.prototype;
      Element.prototype.attachShadow = function () {
        return attachShadow.call(this, { mode: 'open' });
      };
    });
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 2000 });
    await page.reload();
    await page.evaluate(axe.source);
    // Contrast is judged only for what is in sight, and not mid-fade.
    await inWidget(page, (root) => {
      root.querySelector('.panel').style.maxHeight = 'none';
      root.adoptedStyleSheets[0].insertRule('button { transition: none !important }');
    });
    async function check(...clicks) {
      for (const name of clicks) await clickWidget(page, name);
      const tooWide = await inWidget(page, (root) =>
        [...root.querySelectorAll('aside *')]
          .filter((it) => {
            const { left, right } = it.getBoundingClientRect();
            return it.checkVisibility() && (left < 0 || right > innerWidth);
          })
          .map((it) => it.outerHTML),
      );
      const { violations, passes } = await page.evaluate(() => window.axe.run('tabwire-widget'));
      assert.deepEqual([...tooWide, ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)], []);
      assert.ok(passes.some(({ id }) => id === 'button-name'));
    }
    await setState(page, { ...busy, policy: lesson.policy });
    await check('Share', 'New session', 'Start session');
    await resolveCall(page, { ok: false, reason: 'No member is attached.' });
    await check();
    await check('Invites', 'Create link');
    await resolveCall(page, { ok: true, inviteId: 'i1', link }, { invites: [invite] });
    await check();
    await check('Agent tokens', 'Create token');
    await resolveCall(page, { ok: true, agentId: 'i1', command: link }, { agents: [invite] });
    await check();
    await check('Session record');
    await setState(page, {
      ...lesson,
      session: { ...session, label: 'W'.repeat(60), endsAt: Date.now() + 200_000 },
    });
    await check('40 watching', 'Guest 2guest');
    await check('Show QR');
    await check('Close QR', 'Collapse');
    await setState(page, { session: null });
    await check();
  });
}
