import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, REVISIONS } from '../../support/client.mjs';
import { until } from '../../support/wait.mjs';

const TABS = 4;
const PAUSE_MS = 100;
/** No write runs on knowledge of revocations that is older. */
const REVOCATION_MS = 5_000;

/** Tabs in Chromium, each with two members who call it without end, and one visitor who comes and goes. */
export class Load {
  calls = [];
  tabs = [];
  #loops = [];
  #isStopping = false;

  static async start(cluster, browser, random) {
    const load = Object.assign(new Load(), { cluster, random });
    const tokens = [...cluster.tokens, await cluster.print('token', 'create', '--user', 'visitor')];
    const clients = await Promise.all(
      tokens.map((token, n) => connect(cluster.mcp, token, REVISIONS[n % 2])),
    );
    const [first, second, visitor] = clients.map((client, n) => ({
      client,
      user: ['member-1', 'member-2', 'visitor'][n],
    }));
    Object.assign(load, { members: [first, second], visitor });
    while (load.tabs.length < TABS) {
      const tab = await browser.open(cluster.page, { maxDrivers: 4 });
      for (const { client } of load.members) await tab.admit(client);
      load.tabs.push(Object.assign(tab, { pageIds: [tab.id] }));
    }
    for (const tab of load.tabs) {
      load.#loops.push(
        ...load.members.map((member) => load.#keepCalling(member, tab, () => load.#isStopping)),
      );
    }
    return load;
  }

  /** Records the call. One with a key is tried again when its connection breaks. */
  async call({ client, user }, tab, tool, input) {
    const id = `${tool}-${this.calls.length}`;
    const call = { id, user, page: tab.id, tool, outcomes: [], sentAt: performance.now() };
    this.calls.push(call);
    const idempotencyKey = tool === 'write' && this.random() < 0.5 ? id : undefined;
    do {
      if (call.outcomes.length > 0) await sleep(PAUSE_MS);
      const answer = await client.call(tab.id, tool, { id, ...input }, { idempotencyKey }).catch((error) => ({
        outcome: /unavailable: /.test(error.message)
          ? 'unavailable'
          : /revoked/.test(error.message)
            ? 'revoked'
            : 'lost',
      }));
      call.outcomes.push(answer.outcome);
      if (answer.outcome === 'ok') call.result = answer.json.done;
    } while (idempotencyKey && call.outcomes.at(-1) === 'lost' && !this.#isStopping);
    call.answeredAt = performance.now();
  }

  /** Admits the visitor to one tab, revokes them while `fault` runs, and has them call all along. */
  async withVisitor(fault) {
    const tab = this.tabs[Math.floor(this.random() * TABS)];
    await tab.page.evaluate(() => window.report('{"event":"admit","user":"visitor"}'));
    await admit(tab, this.visitor.client);
    let isOver = false;
    const visiting = this.#keepCalling(this.visitor, tab, () => isOver);
    const revoke = async () => {
      await sleep(this.random() * 600);
      await until('the revocation', () => tab.page.evaluate(revokeVisitor).catch(() => false));
    };
    await Promise.all([fault(), revoke()]).finally(() => (isOver = true));
    await visiting;
  }

  /** Has someone new write to one tab, revokes their token just after `fault` begins, and has them try on. */
  async withLeaver(fault) {
    const [tab, user] = [this.tabs[Math.floor(this.random() * TABS)], `leaver-${this.calls.length}`];
    const client = await connect(
      this.cluster.mcp,
      await this.cluster.print('token', 'create', '--user', user),
    );
    await admit(tab, client);
    let isOver = false;
    const write = async () => {
      while (!isOver) await this.call({ client, user }, tab, 'write').then(() => sleep(PAUSE_MS));
    };
    const revoke = async () => {
      fault();
      await this.cluster.print('token', 'revoke', '--user', user);
      await sleep(REVOCATION_MS);
      await tab.page.evaluate((user) => window.report(JSON.stringify({ event: 'revoke', user })), user);
      await sleep(2_000);
    };
    await Promise.all([write(), revoke().finally(() => (isOver = true))]);
    await tab.act('revoke', user);
  }

  /** Waits until every member has written to every tab, and no earlier call is open. */
  async recovery() {
    const [since, first] = [performance.now(), this.calls.length];
    const hasWritten = ({ user }, tab) =>
      this.calls
        .slice(first)
        .some((it) => it.user === user && it.page === tab.id && it.tool === 'write' && it.result);
    await until('writes to flow', () =>
      this.tabs.every((tab) => this.members.every((it) => hasWritten(it, tab))),
    );
    await until('open calls to end', () =>
      this.calls.every((call) => call.answeredAt || call.sentAt > since),
    );
    for (const tab of this.tabs) tab.pageIds.push((await tab.state()).pageId);
  }

  async stop() {
    this.#isStopping = true;
    await Promise.all(this.#loops);
  }

  async #keepCalling(person, tab, isOver) {
    while (!isOver()) {
      await this.call(person, tab, this.random() < 0.7 ? 'write' : 'read', {
        ms: Math.floor(this.random() * 40),
      });
      await sleep(this.random() * PAUSE_MS);
    }
  }
}

function admit(tab, client) {
  // Just after Redis is emptied, the code on show is one that it has forgotten.
  const unlessExpired = (error) => assert.match(error.message, /^pairing_expired/);
  return until('a code that works', () => tab.admit(client).catch(unlessExpired));
}

// Runs in the page. The report follows in the next task, after any handler that had already been let through.
async function revokeVisitor() {
  if (!window.handle.revoke('visitor')) return false;
  await new Promise((done) => setTimeout(done));
  window.report('{"event":"revoke","user":"visitor"}');
  return true;
}
