// It only waits, so the test command starts it first and runs it beside the other files.

import assert from 'node:assert/strict';
import { it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { initialize } from '../support/by-hand.mjs';
import { connect } from '../support/client.mjs';
import { dialAndAdmit } from '../support/link.mjs';
import { throughNginx } from '../support/nginx.mjs';
import { Relay } from '../support/relay.mjs';
import { until } from '../support/wait.mjs';

/** Past nginx's minute, and the five after which Node gives up on a body. */
const SILENCE_MS = 6 * 60_000;

it('a stream that is silent for six minutes stays open through nginx, and can be opened again', async (test) => {
  const relay = await Relay.start({ TABWIRE_FIRST_CLASS_TOOLS: 'true' });
  test.after(() => relay.stop());
  const mcp = await throughNginx(test, relay.mcp);
  const session = await initialize(mcp, relay.token);
  await (
    await session.send(mcp, { id: 1, method: 'tools/list' })
  ).ended;
  const stream = await session.stream(mcp);
  assert.equal(await Promise.race([stream.ended, sleep(SILENCE_MS, 'open')]), 'open');
  assert.match(stream.text, /^(:.*\n+)+$/);

  const page = await dialAndAdmit(relay.page, await connect(mcp, relay.token));
  test.after(() => page.socket.close());
  await until('a notice', () => stream.messages[0]?.method === 'notifications/tools/list_changed');
  stream.close();
  const again = await session.stream(mcp);
  assert.equal(again.status, 200);
  again.close();
});
