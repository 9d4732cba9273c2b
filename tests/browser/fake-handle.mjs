// The widget in real Chromium, against a fake handle. Every page has a strict CSP with Trusted Types.

import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { launchChromium } from '../support/chromium.mjs';
import { Site } from '../support/site.mjs';
import { inWidget } from '../support/widget.mjs';

const CSP =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; require-trusted-types-for 'script'; trusted-types 'none'";
// The scripts run before the body exists.
const HTML = `<!doctype html><meta charset="utf-8"><title>Board</title><link rel="icon" href="data:,">
  <script src="/widget.js"></script><script src="/fake.js"></script><body><input aria-label="Page field">`;

const expiresAt = Date.now() + 3_600_000;
const client = { name: 'test-client', version: '1.0' };
const user = (name) => ({ userId: `id-${name}`, name, kind: 'member' });
export const caller = (name) => ({ ...user(name), client });
const seated = (name, role) => ({ ...user(name), role, clients: [client], inviteId: null });
export const request = (requestId, name = 'member-a') => ({
  requestId,
  user: user(name),
  via: 'code',
  client,
  expiresAt,
});
export const prompt = (callId) => ({
  callId,
  tool: 'clear_board',
  caller: caller('member-b'),
  arguments: '{"all":true}',
  expiresAt,
});
export const call = (callId, outcome = 'ok') => ({
  callId,
  tool: 'add_item',
  caller: caller('member-b'),
  write: true,
  outcome,
  startedAt: 0,
  durationMs: 12,
});
export const pairing = { code: 'ABCDE-12345', expiresAt };
export const busy = {
  pairing,
  pendingRequests: [request('r1')],
  pendingConfirms: [prompt('c1')],
  roster: [seated('member-b', 'driver'), seated('member-c', 'observer')],
  activity: [call('a2', 'role_denied'), call('a1')],
};

export const policy = { maxDrivers: 2, invites: 'watch', proposals: 'off' };
const guest = (number) => ({ ...user(`Guest ${number}`), kind: 'guest' });
export const watcher = (number) => ({
  ...guest(number),
  role: 'observer',
  clients: [client],
  inviteId: 'i1',
});
export const proposal = (number) => ({
  proposalId: `p${number}`,
  tool: 'set_view',
  caller: { ...guest(number), client },
  arguments: `{"lon":${number}.5,"lat":46.2,"widthM":250000}`,
  expiresAt,
});
export const several = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1));
export const invite = { inviteId: 'i1', label: 'Rivers', role: 'observer', uses: 40, used: 3, expiresAt };
export const link = `https://relay.example/i#${'0123456789abcdef'.repeat(2)}`;
export const session = {
  sessionId: 's1',
  label: 'Rivers of Europe',
  startedAt: 0,
  endsAt: expiresAt,
  observers: 40,
  inviteId: 'i1',
  link,
};
export const lesson = {
  pairing,
  session,
  policy: { ...policy, invites: 'all', proposals: 'all' },
  invites: [invite],
  roster: [seated('member-1', 'driver'), ...several(40, watcher)],
  proposals: several(20, proposal),
  activity: several(5, (number) => ({ ...call(`a${number}`), caller: proposal(number).caller })),
};

// Runs in the page.
function mountOnFakeHandle(policy) {
  const listeners = new Set();
  const handle = {
    state: {
      link: 'linked',
      pairing: null,
      roster: [],
      pendingRequests: [],
      pendingConfirms: [],
      invites: [],
      agents: [],
      proposals: [],
      session: null,
      records: [],
      maxObservers: 40,
      policy,
      activity: [],
      paused: false,
      notice: null,
      error: null,
    },
    on(_event, listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
  const calls = [];
  const answers = {};
  const immediate = `approve deny confirm rotatePairing setRole revoke pause cancelInvite cancelAgent acceptProposal
    dismissProposal dismissAllProposals extendSession endSession sessionRecord discardRecord markRecordSaved`;
  for (const name of immediate.split(/\s+/)) {
    handle[name] = (...args) => (calls.push([name, ...args]), name in answers ? answers[name] : true);
  }
  // These wait, as for the relay, until the test calls `resolve`.
  for (const name of ['invite', 'agentToken', 'startSession', 'renewSessionLink']) {
    handle[name] = (...args) => (
      calls.push([name, ...args]),
      new Promise((done) => (window.fake.resolve = done))
    );
  }
  const violations = [];
  document.addEventListener('securitypolicyviolation', (event) => violations.push(event.violatedDirective));
  window.fake = {
    answers,
    calls,
    listeners,
    violations,
    unmount: window.widget.mountWidget(handle),
    set(change) {
      handle.state = { ...handle.state, ...change };
      for (const listener of listeners) listener(handle.state);
    },
  };
}

let browser;
let site;

before(async () => {
  const bundle = await build({
    entryPoints: [fileURLToPath(new URL('../../adapter/src/widget/index.ts', import.meta.url))],
    bundle: true,
    globalName: 'widget',
    loader: { '.css': 'text' },
    write: false,
  });
  const scripts = {
    '/widget.js': bundle.outputFiles[0].text,
    '/fake.js': `(${mountOnFakeHandle})(${JSON.stringify(policy)})`,
  };
  site = await Site.start({ '/': HTML, ...scripts }, { 'content-security-policy': CSP });
  browser = await launchChromium();
});

after(async () => {
  await browser?.close();
  site?.stop();
});

/** A test on a fresh page that shows `state`. It also fails on any page error or CSP violation. */
export function widgetTest(name, state, run) {
  test(name, async (t) => {
    const page = await browser.newPage();
    t.after(() => page.close());
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));
    await page.goto(site.origin);
    await setState(page, state);
    await run(page);
    assert.deepEqual([...errors, ...(await page.evaluate(() => window.fake.violations))], []);
  });
}

export const nextFrame = (page) => page.evaluate(() => new Promise(requestAnimationFrame));
export const takeCalls = (page) =>
  page.evaluate(() => JSON.stringify(window.fake.calls.splice(0))).then(JSON.parse);
export const setAnswers = (page, answers) =>
  page.evaluate((it) => Object.assign(window.fake.answers, it), answers);
export const focused = (page) =>
  inWidget(page, ({ activeElement: it }) => it && (it.ariaLabel ?? it.textContent));

/** Answers the call that waits for the relay, after `change` to the state. */
export async function resolveCall(page, result, change = {}) {
  await setState(page, change);
  await page.evaluate((result) => window.fake.resolve(result), result);
}

export async function setState(page, change) {
  await page.evaluate((change) => window.fake.set(change), change);
  await nextFrame(page);
}

/** A headless tab is always visible, so this stands in for the browser. */
export function setTabVisible(page, visible) {
  return page.evaluate(
    (value) => {
      Object.defineProperty(document, 'visibilityState', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    },
    visible ? 'visible' : 'hidden',
  );
}

/** From now on no time passes for the widget, so "too early" holds however slow the machine is. */
export function stopTime(page) {
  return page.evaluate(() => {
    const now = performance.now();
    performance.now = () => now;
    Object.defineProperty(Event.prototype, 'timeStamp', { get: () => now });
    window.setTimeout = () => 0;
  });
}
