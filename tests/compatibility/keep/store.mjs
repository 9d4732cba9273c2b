// Uses a relay until its tables have something of every kind, and keeps the database with what it should hold.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { jsonLines } from '../../support/command.mjs';
import { posting, Reply, sessionless } from '../../support/by-hand.mjs';
import { connect } from '../../support/client.mjs';
import { joinByHttp } from '../../support/guest.mjs';
import { freePort } from '../../support/ports.mjs';
import { OAuthClient, sessionCookie } from '../../support/sign-in.mjs';
import { until } from '../../support/wait.mjs';
import { clockAt, Hosted } from '../support/hosted.mjs';
import { transcribe } from '../support/link.mjs';
import { asJson } from '../support/releases.mjs';

const TENANTS = fileURLToPath(new URL('tenants.toml', import.meta.url));
const PAST_RETENTION_MS = 400 * 24 * 60 * 60 * 1_000;
const LISTINGS = [
  'tenant list',
  'tenant show school',
  'tenant show company',
  'member list --tenant school',
  'member list --tenant company',
  'token list --tenant school',
];

export async function keepStore(release, tabs, Store) {
  const [store, port] = [await new Store().create(), await freePort()];
  const publicUrl = `http://127.0.0.1:${port}`;
  const env = { ...store.env, TABWIRE_PORT: port, TABWIRE_PUBLIC_URL: publicUrl };
  const early = await Hosted.start({ ...env, ...(await clockAt(Date.now() - PAST_RETENTION_MS)) });
  await early.print('tenant', 'apply', TENANTS).finally(() => early.stop());
  const relay = await Hosted.start(env);
  try {
    await trimLog(relay);
    const testSecrets = await admitPeople(relay);
    const { room, record } = await fillRoom(release, tabs, relay, testSecrets);
    // The tests' clock starts here, where the request to attach has its whole minute ahead.
    const keptAt = new Date();
    const [checkpoint, printed, logs] = [await relay.inSchool('audit', 'checkpoint'), {}, {}];
    for (const line of LISTINGS) printed[line] = (await relay.print(...line.split(' '))).split('\n');
    for (const tenant of ['school', 'company', '_relay'])
      logs[tenant] = await relay.print('audit', 'list', '--json', '--tenant', tenant);

    const folder = release.path(Store.folder);
    await store.keep(folder);
    const facts = { keptAt, publicUrl, testSecrets, printed, room };
    writeFileSync(join(folder, 'facts.json'), asJson(facts));
    for (const [tenant, log] of Object.entries(logs))
      writeFileSync(join(folder, `log-${tenant}.jsonl`), `${log}\n`);
    writeFileSync(join(folder, 'record.json'), asJson(record));
    writeFileSync(join(folder, 'checkpoint.json'), `${checkpoint}\n`);
  } finally {
    await tabs.closeAll();
    await relay.stop('SIGKILL');
    await store.close();
  }
}

/** The company's first records are older than it keeps them. */
async function trimLog(relay) {
  await relay.print('token', 'create', '--user', 'Support desk', '--tenant', 'company');
  const list = () => relay.print('audit', 'list', '--json', '--tenant', 'company');
  await until('the log to be trimmed', async () => jsonLines(await list())[0].seq > 1);
}

async function admitPeople(relay) {
  await relay.print('tenant', 'suspend', 'suspended');
  await relay.print('tenant', 'delete', 'deleted', '--yes');
  const tokens = {};
  for (const user of ['admin', 'driver', 'watcher', 'latecomer', 'revoked', 'removed'])
    tokens[user] = await relay.inSchool('token', 'create', '--user', user, '--expires', 'never');
  tokens.expiring = await relay.inSchool('token', 'create', '--user', 'driver', '--expires', '90d');
  await relay.inSchool('token', 'revoke', '--user', 'revoked');
  await relay.inSchool('member', 'remove', 'removed');

  const client = await OAuthClient.register(relay.school, {
    token_endpoint_auth_method: 'client_secret_post',
  });
  const withSecret = (fields) => client.post('token', { ...fields, client_secret: client.secret });
  const first = await withSecret(await client.code(tokens.driver));
  const { access_token, refresh_token } = await withSecret({
    grant_type: 'refresh_token',
    refresh_token: first.refresh_token,
  });
  const params = {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'by-hand', version: '1' },
  };
  const { headers } = await fetch(relay.mcp, posting(tokens.driver, { id: 0, method: 'initialize', params }));
  await relay.print('keys', 'rotate');
  return {
    tokens,
    oauth: {
      clientId: client.id,
      clientSecret: client.secret,
      accessToken: access_token,
      refreshToken: refresh_token,
    },
    mcpSession: headers.get('mcp-session-id'),
    cookie: await sessionCookie(relay.school, tokens.admin),
  };
}

async function fillRoom(release, tabs, relay, { tokens }) {
  const transcript = transcribe(release, tabs);
  const tab = await tabs.open(relay.page, { proposals: 'members', confirmVia: 'client' });
  const [driver, watcher] = [
    await connect(relay.mcp, tokens.driver),
    await connect(relay.mcp, tokens.watcher),
  ];
  const make = async (...request) => {
    const made = await tab.act(...request);
    assert.ok(made.ok, made.reason);
    return made;
  };
  const propose = async (id) => {
    const { proposal } = (await watcher.call(tab.id, 'write', { id })).structuredContent;
    await tab.when('the proposal', (state) => state.proposals.some((it) => it.proposalId === proposal));
    return proposal;
  };
  const answerTo = async (proposal) =>
    (await watcher.tool('get_proposal', { page: tab.id, proposal, waitMs: 30_000 })).text;
  await tab.admit(driver);
  await tab.admit(watcher, 'observer');

  await make('startSession', { label: 'Coasts' });
  await driver.call(tab.id, 'read');
  await driver.call(tab.id, 'write', { fail: 'No.' });
  const wiped = driver.call(tab.id, 'wipe');
  await tab.act('confirm', (await tab.prompt()).callId, true);
  await wiped;
  const accepted = await propose('accepted');
  await tab.act('acceptProposal', accepted);
  await until('its outcome', async () => (await answerTo(accepted)).includes('"done"'));
  await tab.act('endSession');
  const record = await until('the record', () => tab.act('sessionRecord', 'ended'));

  const { link } = await make('startSession', { label: 'Rivers' });
  tokens.guest = await (await joinByHttp(link, 'Guest')).token();
  tokens.agent = (await make('agentToken', { label: 'Agent' })).token;
  const connecting = connect(`${relay.school}/g/mcp`, tokens.agent).then((agent) =>
    agent.call(tab.id, 'read'),
  );
  await tab.act('approve', (await tab.request()).requestId, 'observer');
  assert.equal((await connecting).outcome, 'ok');
  const [dismissed] = [await propose('dismissed'), await propose('pending')];
  await tab.act('dismissProposal', dismissed, 'Not now.');
  assert.match(await answerTo(dismissed), /^dismissed/);

  // The hello after a reload is one that resumes.
  await tab.reload();
  const call = { name: 'call_page_tool', arguments: { page: tab.id, tool: 'wipe', arguments: {} } };
  const asking = sessionless(tokens.driver, 'tools/call', call, {
    capabilities: { elicitation: { form: {} } },
  });
  const { requestState } = await (await Reply.to(relay.mcp, asking)).result();
  const latecomer = await connect(relay.mcp, tokens.latecomer);
  latecomer.tool('pair_page', { code: await tab.code() }).catch(() => {});
  await tab.request();

  const last = (kind) => transcript.findLast(({ frame }) => kind in frame);
  const room = {
    page: tab.id,
    origin: tabs.origin,
    hello: last('hello'),
    roster: await until(
      'the roster',
      () => last('roster').frame.roster.requests && last('roster').frame.roster,
    ),
    proposals: last('proposals').frame.proposals.proposals,
    answered: { accepted, dismissed },
    question: { ...call, requestState },
  };
  return { room, record };
}
