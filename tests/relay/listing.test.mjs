// Pages with many and large tools, and input as clients really send it. The pages are spoken by hand.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { tabwire } from '../support/command.mjs';
import { dialAndAdmit, READ } from '../support/link.mjs';
import { Relay } from '../support/relay.mjs';

const LIMIT = 30_000;
const COUNTRIES = {
  type: 'object',
  properties: { to: { enum: Array.from({ length: 8000 }, (_, it) => `"Land" ${it}`) } },
};
const JOBS = Array.from({ length: 998 }, (_, it) => ({ name: `job_${it}`, description: 'Does a job.' }));
const MANY = [
  { name: 'ship', description: 'Ships a parcel.', inputSchema: JSON.stringify(COUNTRIES) },
  { name: 'huge', description: 'Too much.', inputSchema: JSON.stringify({ title: 'x'.repeat(140_000) }) },
  { name: 'cut', description: 'Finds overdue invoices.', inputSchema: '{"title":"Party \\ud83c"}' },
  ...JOBS,
];
const SAVE = {
  name: 'save',
  description: 'Saves.',
  inputSchema: '{"type":"object","properties":{"id":{},"dryRun":{}}}',
};

describe('what a client sends and gets', () => {
  let relay;
  let users = 0;
  before(async () => (relay = await Relay.start({ TABWIRE_FIRST_CLASS_TOOLS: 'true' })));
  after(() => relay.stop());

  /** A new user, whose only page has these tools. */
  async function driven(test, tools) {
    const token = await relay.createToken(`member-${++users}`);
    const client = await connect(relay.mcp, token);
    const page = await dialAndAdmit(relay.page, client, { tools, role: 'ROLE_DRIVER' });
    test.after(() => page.socket.close());
    const run = (...words) => tabwire([...words, '--home', relay.home], { TABWIRE_TOKEN: token });
    return { client, page, run };
  }

  it('lists every tool and all of a long schema, in answers under 30,000 characters', async (test) => {
    const { client, run } = await driven(test, MANY);
    const answers = [];
    do {
      const { text, json } = await client.tool('list_page_tools', { cursor: answers.at(-1)?.nextCursor });
      assert.ok(text.length < LIMIT, text.length);
      answers.push(json);
    } while (answers.at(-1).nextCursor);
    const all = (key) => answers.flatMap((answer) => answer[key] ?? []);
    const names = MANY.map(({ name }) => name).filter((name) => name !== 'huge');
    assert.deepEqual(
      all('tools').map(({ name }) => name),
      names,
    );
    assert.deepEqual(
      JSON.parse(
        all('schemaParts')
          .map(({ text }) => text)
          .join(''),
      ),
      COUNTRIES,
    );
    assert.deepEqual(all('tools')[1].inputSchema, { title: 'Party \ufffd' });
    assert.deepEqual(answers[0].leftOut, [{ name: 'huge', reason: 'its schema is over 128 KB' }]);
    assert.match(
      (await client.tool('call_page_tool', { tool: 'huge' })).text,
      /^tool_not_found: .*over 128 KB/,
    );

    const printed = JSON.parse((await run('tools')).stdout.replace(/.*/, ''));
    assert.deepEqual(
      [printed.tools.length, printed.tools[0].inputSchema, printed.leftOut.length],
      [1000, COUNTRIES, 1],
    );
  });

  it('ranks by a query, keeps it in the cursor, and refuses a cursor that no longer fits', async (test) => {
    const { client, page } = await driven(test, MANY);
    const list = (input) => client.tool('list_page_tools', input);
    assert.equal((await list({ query: 'show me my overdue invoice' })).json.tools[0].name, 'cut');
    assert.equal((await list({ query: 'job_99' })).json.tools[0].name, 'job_99');

    const { tools, nextCursor: cursor } = (await list({ query: 'job' })).json;
    assert.equal((await list({ cursor })).json.tools[0].name, `job_${tools.length}`);
    assert.match(
      (await list({ cursor, query: 'ship' })).text,
      /^invalid_arguments: `cursor`: .*another query/,
    );
    page.send({ tools: { tools: JOBS.slice(1) } });
    page.answerAll();
    await client.call(page.id, 'job_1');
    assert.match((await list({ cursor })).text, /^invalid_arguments: `cursor`: .*start again/);
  });

  it('carries tools in the list of pages, within the same limit', async (test) => {
    const { client } = await driven(test, MANY);
    const { text, notes } = await client.tool('list_pages');
    assert.ok(text.length + notes.length < LIMIT);
    assert.match(notes, /^\[tabwire: untrusted content from .*\n.*"name":"job_0".*"moreInListPageTools"/);
  });

  it('runs a call whose meaning is plain', async (test) => {
    const { client, page } = await driven(test, [READ, SAVE]);
    page.answerAll();
    const save = (input) => client.tool('call_page_tool', { tool: 'save', ...input });
    assert.deepEqual((await save({ arguments: '{"id":"a"}', page: 'null', idempotencyKey: null })).json, {
      id: 'a',
    });
    assert.deepEqual((await save({ arguments: { id: 'Party \ud83c' } })).json, { id: 'Party \ufffd' });
    assert.deepEqual((await save({ arguments: '', wait_for_previous: true })).json, {});
    const { json, notes } = await save({ arguments: { id: 1 }, toolCallId: 'call_1' });
    assert.deepEqual(json, { id: 1 });
    assert.match(notes, /not passed to the tool.*toolCallId/);
    assert.deepEqual((await client.tool(`${page.id}__save`, { id: 2, wait_for_previous: true })).json, {
      id: 2,
    });
    assert.equal(
      (await client.tool('wait_for_page_state', { after: '0', timeoutMs: '1.0' })).json.changed,
      false,
    );
  });

  it('runs nothing with less than was meant, and no write as a read', async (test) => {
    const { client, page } = await driven(test, [READ, SAVE]);
    const calls = [];
    page.answerAll((call) => calls.push(call.tool));
    for (const [key, input] of Object.entries({
      id: { id: 'beside' },
      dryRun: { arguments: { id: 1 }, dryRun: true },
      argumnets: { argumnets: { id: 1 } },
      idempotencyKye: { arguments: {}, idempotencyKye: 'once' },
      arguments: { arguments: '{id: 1}' },
      'arguments.id': { arguments: '{"id":12345678901234567890}' },
    })) {
      const { text } = await client.tool('call_page_tool', { tool: 'save', ...input });
      assert.ok(text.startsWith(`invalid_arguments: \`${key}\``), text);
    }
    const { text } = await client.tool('read_page_tool', { tool: 'save' });
    assert.match(text, /^invalid_arguments: .*not read-only.*call_page_tool/);
    assert.equal((await client.tool('read_page_tool', { tool: 'read' })).outcome, 'ok');
    assert.deepEqual(calls, ['read']);
  });

  it('refuses a read whose tool appears as a write while the call waits for it', async (test) => {
    const { client, page } = await driven(test, [READ]);
    const calls = [];
    page.answerAll((call) => calls.push(call.tool));
    const reading = client.tool('read_page_tool', { page: page.id, tool: 'save' });
    await client.call(page.id, 'read');
    page.send({ tools: { tools: [READ, SAVE] } });
    assert.match((await reading).text, /not read-only/);
    assert.deepEqual(calls, ['read']);
  });

  it("prints a call's result apart from what it changed, and saves each image", async (test) => {
    const { page, run } = await driven(test, [READ]);
    const png =
      'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAQAAAC1HAwCAAAAC0lEQVR42mNkYAAAAAYAAjCB0C8AAAAASUVORK5CYII=';
    const image = { mimeType: 'image/png', data: png };
    const running = run('call', 'read', '--save-image', join(relay.home, 'shot.png'));
    const { id: callId } = await page.next('call');
    page.send({ tools: { tools: [READ, SAVE] } });
    page.send({ answer: { callId, output: { text: 'Two.', image, moreImages: [image] } } });
    const { stdout, stderr } = await running;
    assert.match(stdout, /\nTwo\.\n$/);
    assert.match(stderr, /"addedTools":\["save"\]/);
    for (const name of ['shot.png', 'shot-2.png'])
      assert.equal(await readFile(join(relay.home, name), 'base64'), png);
  });
});
