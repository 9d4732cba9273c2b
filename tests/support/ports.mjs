// Ports that stay free until their server binds them, and again while it restarts.
//
// They lie below the range from which the system picks ports. A process reserves a block of them by listening on
// the block's first port until it exits. tests/testbed/src/ports.rs does the same, so tests can run side by side.

import { once } from 'node:events';
import { createServer } from 'node:net';

const FIRST_PORT = 11_000;
const LAST_PORT = 30_999;
const BLOCK_SIZE = 50;

/** Resolves to nothing if the port is taken. */
async function listen(port) {
  const server = createServer().listen(port, '127.0.0.1');
  return once(server, 'listening').then(
    () => server,
    () => undefined,
  );
}

async function* reservedPorts() {
  for (let first = FIRST_PORT; first < LAST_PORT; first += BLOCK_SIZE) {
    const lock = await listen(first);
    if (!lock) continue;
    lock.unref();
    for (let port = first + 1; port < first + BLOCK_SIZE; port++) {
      const probe = await listen(port);
      if (!probe) continue;
      await once(probe.close(), 'close');
      yield port;
    }
  }
  throw new Error('There is no free port.');
}

const ports = reservedPorts();

/** A port that no other test is given while this process lives. */
export const freePort = async () => (await ports.next()).value;
