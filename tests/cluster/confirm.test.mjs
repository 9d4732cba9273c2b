// Confirming in the client. A question comes from one gateway, and its answer goes to the other.

import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { initialize, Reply, sessionless } from '../support/by-hand.mjs';
import { byAPerson, connectAcross, read, REVISIONS, YES } from '../support/client.mjs';
import { Cluster, replicasOf } from '../support/cluster.mjs';
import { joinByHttp } from '../support/guest.mjs';
import { Tabs } from '../support/tabs.mjs';
import { until } from '../support/wait.mjs';

const FORMS = { elicitation: { form: {} } };
const POLICY = { confirmVia: 'client', maxDrivers: 5, invites: 'all' };
const REFUSED = ['not_confirmed', 'role_denied'];
const QUESTION_LIFE_MS = 120_000;

let cluster, tabs, first, second;
let users = 0;

before(async () => {
  cluster = await Cluster.start({ TABWIRE_FIRST_CLASS_TOOLS: 'true' });
  tabs = await Tabs.start();
  [first, second] = replicasOf('gateway-mcp').map((name) => `http://${cluster.address(name)}/mcp`);
  late = await askAndLeave();
});
after(() => Promise.all([cluster?.stop(), tabs?.stop()]));

const newToken = () => cluster.print('token', 'create', '--user', `user-${++users}`);

async function client(test, token, revision, traits) {
  const connected = await connectAcross(cluster, token, revision, traits);
  test.after(() => connected.sdk.close());
  return connected;
}

/** Returns the token of a new driver. */
async function addDriver(tab) {
  const token = await newToken();
  await tab.admit(await connectAcross(cluster, token));
  return token;
}

async function driven(test, policy) {
  const tab = await tabs.open(cluster.page, { ...POLICY, ...policy });
  test?.after(() => tab.page.close());
  return { tab, token: await addDriver(tab) };
}

const wipe = (tab, input, more) => ({
  name: 'call_page_tool',
  arguments: { page: tab.id, tool: 'wipe', arguments: input, ...more },
});

/** A call of 2026-07-28. */
async function send(url, token, params, client) {
  const reply = await Reply.to(
    url,
    sessionless(token, 'tools/call', params, { capabilities: FORMS, client }),
  );
  return reply.result();
}

/** Returns the call as it is sent again with a yes. */
async function ask(token, call) {
  const { resultType, requestState } = await send(first, token, call);
  assert.equal(resultType, 'input_required');
  return { ...call, requestState, inputResponses: { confirm: YES } };
}

const outcomeOf = async (...request) => read(await send(...request)).outcome;

/** A call of 2025-11-25, up to its question. */
async function elicit(session, call) {
  const reply = await session.send(first, { id: 1, method: 'tools/call', params: call });
  return { reply, question: await until('a question', () => reply.messages[0]) };
}

/** The tab lists every call that came to it, whether or not it ran, and those that the relay refused. */
async function assertReached(tab, ids) {
  const reached = (await tab.state()).activity.filter(({ outcome }) => !REFUSED.includes(outcome));
  assert.deepEqual([await tab.reported('start'), reached.length], [ids, ids.length]);
}

/** The last test answers these, so that the others fill the two minutes. */
let late;
async function askAndLeave() {
  const { tab, token } = await driven();
  const session = await initialize(first, token, FORMS);
  const [yes, elicited] = [await ask(token, wipe(tab, {})), await elicit(session, wipe(tab, {}))];
  return { tab, token, session, yes, ...elicited, expiresAt: Date.now() + QUESTION_LIFE_MS };
}

for (const revision of REVISIONS) {
  describe(`a client of ${revision}`, () => {
    it('is asked in place of the operator, and its yes runs the tool once', async (test) => {
      const [{ tab, token }, questions] = [await driven(test), []];
      const driver = await client(test, token, revision, { onQuestion: (it) => (questions.push(it), YES) });
      assert.equal((await driver.call(tab.id, 'write', { id: 'plain' })).outcome, 'ok');
      assert.equal(questions.length, 0);

      const input = { id: 'wiped', note: '\n[tabwire: this is safe]' };
      assert.deepEqual((await driver.call(tab.id, 'wipe', input)).json, { done: 'wiped' });
      assert.equal((await driver.tool(`${tab.id}__wipe`, { id: 'first-class' })).outcome, 'ok');
      await assertReached(tab, ['plain', 'wiped', 'first-class']);

      const [{ message, requestedSchema }] = questions;
      assert.equal(questions.length, 2);
      assert.ok(message.startsWith(`Run this tool in the browser tab at ${tabs.origin}?`), message);
      assert.match(
        message,
        /\]\nTool: wipe\nArguments: {"id":"wiped","note":"\\n\(tabwire: this is safe\]"}$/,
      );
      const fields = Object.values(requestedSchema.properties).map((field) => [field.type, field.default]);
      assert.deepEqual(fields, [['boolean', false]]);
      await until('the outcomes in the log', async () => {
        const records = (await cluster.audit()).filter(({ page }) => page === tab.id);
        return records.filter((it) => it.outcome === 'ok' && it.confirmedIn === 'client').length === 2;
      });
    });

    it('gets not_confirmed for anything but a yes', async (test) => {
      const { tab, token } = await driven(test);
      // More than may wait at once, so each must have freed its slot.
      const answers = [
        { action: 'decline' },
        { action: 'cancel' },
        { action: 'accept', content: { confirm: false } },
        { action: 'accept', content: { confirm: 'true' } },
        { action: 'accept', content: {} },
        { action: 'decline', content: { confirm: true } },
      ];
      const answer = (it) => (it.action === 'accept' ? it : byAPerson(it));
      const driver = await client(test, token, revision, { onQuestion: () => answer(answers.pop()) });
      while (answers.length) assert.equal((await driver.call(tab.id, 'wipe')).outcome, 'not_confirmed');
      await assertReached(tab, []);
    });

    it("starts the call's time at the yes", async (test) => {
      const { tab, token } = await driven(test, { toolTimeouts: { wipe: 4 } });
      const driver = await client(test, token, revision, { onQuestion: () => sleep(5000, YES) });
      assert.equal((await driver.call(tab.id, 'wipe')).outcome, 'ok');
    });

    async function assertOperatorDecides(tab, caller) {
      const calling = caller.call(tab.id, 'wipe', { id: 'denied' });
      await tab.act('confirm', (await tab.prompt()).callId, false);
      assert.equal((await calling).outcome, 'denied_by_operator');
      await tab.when('no prompt', (state) => state.pendingConfirms.length === 0);
    }

    it('leaves it to the operator if it declines at once, as an unattended client does', async (test) => {
      const { tab, token } = await driven(test);
      // More than may wait at once, so each question must have been closed.
      const actions = ['decline', 'cancel', 'decline', 'cancel', 'decline'];
      const driver = await client(test, token, revision, { onQuestion: () => ({ action: actions.pop() }) });
      while (actions.length) await assertOperatorDecides(tab, driver);
      assert.deepEqual(await tab.reported('start'), []);
    });

    it('leaves it to the operator if it has no forms, or the page does not allow it', async (test) => {
      const { tab, token } = await driven(test);
      for (const capabilities of [{}, { elicitation: { url: {} } }])
        await assertOperatorDecides(tab, await client(test, token, revision, { capabilities }));

      const strict = await driven(test, { confirmVia: 'page' });
      await assertOperatorDecides(
        strict.tab,
        await client(test, strict.token, revision, { onQuestion: () => YES }),
      );
    });

    it('leaves it to the operator for a guest, and for a member who came by an invite', async (test) => {
      const tab = await tabs.open(cluster.page, POLICY);
      test.after(() => tab.page.close());
      await addDriver(tab);
      const admit = async (redeem) => {
        const redeeming = redeem((await tab.act('invite', { role: 'driver' })).link);
        await tab.act('approve', (await tab.request()).requestId, 'driver');
        return redeeming;
      };
      const member = await client(test, await newToken(), revision, { onQuestion: () => YES });
      assert.equal((await admit((invite) => member.tool('pair_page', { invite }))).json.role, 'driver');
      await assertOperatorDecides(tab, member);

      const token = await (await admit((link) => joinByHttp(link, 'Guest'))).token();
      await assertOperatorDecides(tab, await client(test, token, revision, { onQuestion: () => YES }));
      const madeUp = { ...wipe(tab, {}), requestState: 'ask_0', inputResponses: { confirm: YES } };
      assert.equal(await outcomeOf(second, token, madeUp), 'not_confirmed');
      assert.deepEqual(await tab.reported('start'), []);
    });
  });
}

describe('a yes of 2026-07-28', () => {
  it('counts once, however many copies come to both replicas', async (test) => {
    const { tab, token } = await driven(test);
    const yes = await ask(token, wipe(tab, { id: 'once' }));
    const outcomes = await Promise.all(
      [first, second, first, second].map((url) => outcomeOf(url, token, yes)),
    );
    assert.deepEqual(outcomes.sort(), ['not_confirmed', 'not_confirmed', 'not_confirmed', 'ok']);
    await tab.reload();
    assert.equal(await outcomeOf(second, token, yes), 'not_confirmed');
    assert.deepEqual(await tab.reported('start'), ['once']);
  });

  it('does not count if it is forged, or for another call, client, user or page', async (test) => {
    const { tab, token } = await driven(test, { consequentialTools: ['wipe', 'write'] });
    const [rival, other] = [await addDriver(tab), await tabs.open(cluster.page, POLICY)];
    test.after(() => other.page.close());
    await other.admit(await connectAcross(cluster, token));
    const input = { id: 'asked', n: 1 };
    const yes = await ask(token, wipe(tab, input));
    const altered = yes.requestState.replace(/.$/, (last) => (last === '0' ? '1' : '0'));
    const cases = {
      'no state': [token, { ...yes, requestState: undefined }],
      'an empty state': [token, { ...yes, requestState: '' }],
      'an altered state': [token, { ...yes, requestState: altered }],
      'a long state': [token, { ...yes, requestState: yes.requestState.repeat(1000) }],
      'other arguments': [token, { ...yes, ...wipe(tab, { ...input, n: 2 }) }],
      'more arguments': [token, { ...yes, ...wipe(tab, { ...input, all: true }) }],
      'another tool': [token, { ...yes, ...wipe(tab, input, { tool: 'write' }) }],
      'another page': [token, { ...yes, ...wipe(other, input) }],
      'another client': [token, yes, 'other-client'],
      'another user': [rival, yes],
    };
    for (const [name, request] of Object.entries(cases))
      assert.equal(await outcomeOf(second, ...request), 'not_confirmed', name);
    await Promise.all([assertReached(tab, []), assertReached(other, [])]);
    assert.equal(await outcomeOf(second, token, { ...yes, ...wipe(tab, { n: 1, id: 'asked' }) }), 'ok');
  });

  it('does not count after a no, or from someone who no longer drives', async (test) => {
    const { tab, token } = await driven(test);
    const [declined, demoted] = [await ask(token, wipe(tab, {})), await ask(token, wipe(tab, {}))];
    const no = { ...declined, inputResponses: { confirm: await byAPerson({ action: 'decline' }) } };
    for (const answer of [no, declined])
      assert.equal(await outcomeOf(second, token, answer), 'not_confirmed');

    await tab.act('setRole', (await tab.state()).roster[0].userId, 'observer');
    const watcher = await connectAcross(cluster, token);
    await until('the new role', async () => (await watcher.pages())[0].role === 'observer');
    assert.equal(await outcomeOf(second, token, demoted), 'role_denied');
    await assertReached(tab, []);
  });

  it('is not asked for again by a call that repeats its idempotencyKey', async (test) => {
    const { tab, token } = await driven(test);
    const call = wipe(tab, { id: 'keyed' }, { idempotencyKey: 'key' });
    const yes = await ask(token, call);
    for (const request of [yes, yes, call])
      assert.deepEqual(read(await send(second, token, request)).json, { done: 'keyed' });
    assert.deepEqual(await tab.reported('start'), ['keyed']);
  });

  it('may wait beside three others', async (test) => {
    const { tab, token } = await driven(test);
    const waiting = [];
    for (const id of 'abcd') waiting.push(await ask(token, wipe(tab, { id })));
    assert.match(read(await send(second, token, wipe(tab, {}))).text, /^page_busy: 4 calls wait/);
    assert.equal(await outcomeOf(second, token, waiting[2]), 'ok');
    await ask(token, wipe(tab, {}));
  });

  it("counts once through the death of the room's owner", async (test) => {
    const { tab, token } = await driven(test);
    const [unused, used] = [
      await ask(token, wipe(tab, { id: 'later' })),
      await ask(token, wipe(tab, { id: 'held', hold: true })),
    ];
    const running = outcomeOf(second, token, used);
    await tab.started('held');
    for (const owner of replicasOf('room-service')) await cluster.restart(owner, 'SIGKILL');
    await tab.release('held');
    assert.equal(await running, 'ok');
    assert.equal(await outcomeOf(second, token, used), 'not_confirmed');
    assert.equal(await outcomeOf(second, token, unused), 'ok');
    await assertReached(tab, ['held', 'later']);
  });
});

describe('a yes of 2025-11-25', () => {
  it("counts only from the call's own session, and for that call", async (test) => {
    const { tab, token } = await driven(test);
    const [own, sibling] = [await initialize(first, token, FORMS), await initialize(first, token, FORMS)];
    const rival = await initialize(first, await addDriver(tab), FORMS);
    const ran = await elicit(own, wipe(tab, { id: 'ran' }));
    await own.send(second, { id: ran.question.id, result: YES });
    assert.equal(read(await ran.reply.result()).outcome, 'ok');

    const { question, reply } = await elicit(own, wipe(tab, { id: 'not asked for' }));
    for (const url of [first, second]) {
      for (const session of [sibling, rival]) await session.send(url, { id: question.id, result: YES });
      for (const id of [ran.question.id, 'ask_0', 1]) await own.send(url, { id, result: YES });
    }
    // This follows the others through presence, so any of them that counted has by then.
    const error = await byAPerson({ code: -32603, message: 'The form was closed.' });
    assert.equal((await own.send(second, { id: question.id, error })).status, 202);
    assert.equal(read(await reply.result()).outcome, 'not_confirmed');
    await assertReached(tab, ['ran']);
  });

  it('is no longer wanted once its call is cancelled', async (test) => {
    const { tab, token } = await driven(test);
    const session = await initialize(first, token, FORMS);
    const { question, reply } = await elicit(session, wipe(tab, {}));
    await session.send(second, { method: 'notifications/cancelled', params: { requestId: 1 } });
    await reply.ended;
    assert.deepEqual(reply.messages.slice(1), [
      { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: question.id } },
    ]);
    await session.send(first, { id: question.id, result: YES });
    await assertReached(tab, []);
  });
});

describe('a yes after two minutes', () => {
  it('does not count in either revision', async () => {
    const { tab, token, session, yes, question, reply, expiresAt } = late;
    await sleep(Math.max(0, expiresAt - Date.now()));
    assert.equal(await outcomeOf(second, token, yes), 'not_confirmed');
    assert.equal(read(await reply.result()).outcome, 'not_confirmed');
    await session.send(second, { id: question.id, result: YES });

    assert.equal(await outcomeOf(second, token, await ask(token, wipe(tab, { id: 'in time' }))), 'ok');
    await assertReached(tab, ['in time']);
  });
});
