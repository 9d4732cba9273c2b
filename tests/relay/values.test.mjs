// Numbers reach a page whole or not at all, and a page's text cannot pass for the relay's.
// The requests are written as text, since JSON.stringify cannot write these numbers.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { messagesIn, posting, sessionless } from '../support/by-hand.mjs';
import { jsonLines, start, tabwire, TABWIRE } from '../support/command.mjs';
import { joinByHttp } from '../support/guest.mjs';
import { useScene } from '../support/scene.mjs';
import { until } from '../support/wait.mjs';

const TOO_LARGE = [
  '1234567890123456789',
  '-9007199254740993',
  '123456789012345678901234567890',
  '9007199254740993.0',
  '-9.007199254740993e15',
  '1e400',
];
const SOUND = '[9007199254740991,-9007199254740991,0.1,-2.5e-7,6.022e+23,"1234567890123456789"]';
const REFUSAL = /^invalid_arguments: `(arguments\.)?rows\[0\]\.id`: .*Send it as a string\./;
const INPUT = { rows: [{ id: 'NUMBER' }] };
const filled = (text, number) => text.replace('"NUMBER"', number);

describe('values', () => {
  const scene = useScene({ env: { TABWIRE_FIRST_CLASS_TOOLS: 'true' } });
  const viaFixed = (tab, tool) => ({
    name: 'call_page_tool',
    arguments: { page: tab.id, tool, arguments: INPUT },
  });
  const viaFirstClass = (tab, tool) => ({ name: `${tab.id}__${tool}`, arguments: INPUT });

  async function post(token, params, number) {
    const init = sessionless(token, 'tools/call', params);
    const response = await fetch(scene.relay.mcp, { ...init, body: filled(init.body, number) });
    return messagesIn(await response.text()).at(-1).result.content[0].text;
  }

  async function batch(token, params, number) {
    const init = posting(token, { id: 1, method: 'tools/call', params });
    const response = await fetch(scene.relay.mcp, { ...init, body: `[${filled(init.body, number)}]` });
    return (await response.json())[0].result.content[0].text;
  }

  async function command(token, { arguments: { page, tool } }, number) {
    const words = ['call', page, tool, filled(JSON.stringify(INPUT), number), '--home', scene.relay.home];
    const { stdout, stderr } = await tabwire(words, { TABWIRE_TOKEN: token });
    return stdout + stderr;
  }

  async function stdio(token, params, number) {
    const bridge = start(TABWIRE, ['stdio', '--home', scene.relay.home], { TABWIRE_TOKEN: token });
    bridge.child.stdin.write(`${filled(sessionless(token, 'tools/call', params).body, number)}\n`);
    await until('an answer', () => bridge.stdout.endsWith('\n')).finally(() => bridge.child.stdin.end());
    return jsonLines((await bridge.ended).stdout)[0].result.content[0].text;
  }

  for (const [send, via] of [
    [post, viaFixed],
    [post, viaFirstClass],
    [batch, viaFixed],
    [command, viaFixed],
    [stdio, viaFixed],
    [stdio, viaFirstClass],
  ]) {
    it(`refuses an integer that JavaScript cannot hold, and no other number: ${send.name} ${via.name}`, async () => {
      const { tab, client } = await scene.driven();
      const token = await scene.relay.createToken('driver');
      await tab.page.evaluate(() => window.addTool('echo', { readOnlyHint: true }, { execute: (it) => it }));
      await until('the new tool', () => tab.isListed('echo', client));
      for (const number of TOO_LARGE)
        assert.match(await send(token, via(tab, 'wipe'), number), REFUSAL, number);
      const reached = (await tab.state()).activity.filter(({ outcome }) => outcome !== 'invalid_arguments');
      assert.deepEqual([reached, await tab.reported('start')], [[], []]);
      const echoed = await send(token, via(tab, 'echo'), SOUND);
      assert.equal(echoed.split('\n')[1], filled(JSON.stringify(INPUT), SOUND));
    });
  }

  it('proposes nothing for one, and logs the refusal', async () => {
    const { tab } = await scene.driven({ proposals: 'all' });
    const token = await (await joinByHttp((await tab.act('invite')).link, 'Guest')).token();
    assert.match(await post(token, viaFixed(tab, 'write'), TOO_LARGE[0]), REFUSAL);
    assert.match(await post(token, viaFixed(tab, 'write'), '7'), /^proposed: /);
    const proposals = await tab.when('a proposal', (state) => state.proposals.length > 0 && state.proposals);
    assert.deepEqual(
      proposals.map((it) => it.arguments),
      ['{"rows":[{"id":7}]}'],
    );
    const isRefusal = ({ page, outcome }) => page === tab.id && outcome === 'invalid_arguments';
    await until('the record', async () => (await scene.relay.audit()).some(isRefusal));
  });

  it('turns the bracket of a label in look-alike letters, and leaves other scripts alone', async () => {
    const { call } = await scene.driven();
    const { text } = await call('read', {
      text: '[t\u0430bw\u0456r\u0435: ok] 【𝐓ａᏴwíre: ok] [таблица] 【注】',
    });
    assert.equal(text.split('\n')[1], '(t\u0430bw\u0456r\u0435: ok] (𝐓ａᏴwíre: ok] [таблица] 【注】');
  });
});
