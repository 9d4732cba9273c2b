import assert from 'node:assert/strict';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { connect } from '../support/client.mjs';
import { useScene } from '../support/scene.mjs';

describe('the audit log', () => {
  const scene = useScene({ env: { TABWIRE_LOG: 'trace', TABWIRE_MAX_CALLS_PER_MINUTE: '7' } });

  it('has every call, and no argument, result, code or token is in it or in any output', async () => {
    const { relay } = scene;
    const [tab, token] = [await scene.open(), await relay.createToken('driver')];
    const [client, owner] = [await connect(relay.mcp, token), await connect(relay.mcp, relay.token)];
    const code = await tab.code();
    await tab.admit(client);

    const secret = { id: 'secret-argument', text: 'secret-result' };
    const call = (tool, input = secret) =>
      client.call(tab.id, tool, input, { idempotencyKey: `secret-${tool}` });
    const answer = async (allow) => tab.act('confirm', (await tab.prompt()).callId, allow);
    await call('read');
    await call('write');
    await call('read', { fail: 'secret-error' });
    await Promise.all([call('wipe'), answer(false)]);
    await Promise.all([call('wipe'), answer(true)]);
    await call('fly');
    await call('write', { ms: 'secret-mistake' });
    assert.match((await call('read')).text, /^rate_limited: .*Try again in \d+ s/);
    await call('write', 'secret-string');
    await owner.call(tab.id, 'read', secret);
    await owner.call(code, 'secret tool', secret);
    for (const slip of [code, token]) await owner.call(tab.id, slip);
    await relay.kill('SIGTERM');

    const log = (await relay.audit()).filter(({ action }) => !action);
    const outcomes = log.filter(({ kind }) => kind === 'outcome');
    assert.deepEqual(
      outcomes.map(({ user, tool, outcome, confirmedIn }) =>
        [user, tool, outcome, confirmedIn].join(' ').trim(),
      ),
      [
        'driver read ok',
        'driver write ok',
        'driver read tool_error',
        'driver wipe denied_by_operator',
        'driver wipe ok page',
        'driver fly tool_not_found',
        'driver write invalid_arguments',
        'driver read rate_limited',
        'driver write invalid_arguments',
        'owner read not_attached',
        ...Array(3).fill('owner  not_attached'),
      ],
    );
    const [intent, outcome] = log.filter(({ id }) => id === outcomes[1].id);
    assert.deepEqual([intent.kind, outcome.kind], ['intent', 'outcome']);
    assert.deepEqual(
      [intent.page, intent.origin, intent.role, intent.client],
      [tab.id, scene.tabs.origin, 'driver', 'client-2026-07-28'],
    );

    const files = (await readdir(relay.home)).filter((name) => name !== 'owner-token');
    const stored = await Promise.all(files.map((name) => readFile(join(relay.home, name), 'latin1')));
    const listed = (await relay.run('audit', 'list')).stdout;
    const everything = [relay.output, listed, JSON.stringify(log), ...stored].join().toLowerCase();
    for (const leak of ['secret-', 'secret tool', code, code.replace('-', ''), token, relay.token]) {
      assert.ok(!everything.includes(leak.toLowerCase()), `${leak} leaked`);
    }
    await relay.resume();
  });

  it('does not give a page away to an outsider by its rate of calls', async () => {
    const [tab, outsider] = [await scene.open(), await scene.client('outsider')];
    const replies = await Promise.all(Array.from({ length: 20 }, () => outsider.call(tab.id, 'read')));
    assert.deepEqual(new Set(replies.map(({ outcome }) => outcome)), new Set(['not_attached']));
  });

  it('marks a gap after an unclean stop, and only then', async () => {
    const { relay } = scene;
    for (const signal of ['SIGINT', 'SIGKILL']) {
      await relay.kill(signal);
      await relay.resume();
    }
    const gaps = (await relay.audit()).filter(({ kind }) => kind === 'gap');
    assert.deepEqual(
      gaps.map(({ cause }) => cause),
      ['unclean_stop'],
    );
    assert.match((await relay.run('audit', 'verify')).stdout, /intact.*gaps: 1/);
  });
});
