// A relay on this machine for the example. In production the relay is a service of its own: see docs/run-a-relay.md.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

const CHECKOUT = join(import.meta.dirname, '../..');

export class LocalRelay {
  #binary;
  #home;
  #port;
  #running;

  /** With no `binary`, Cargo builds one from this checkout. */
  constructor({ binary, home, port }) {
    this.#binary = binary;
    this.#home = home;
    this.#port = port;
  }

  /** `secrets` are the variables that the file names. */
  async applyTenant(file, secrets) {
    const command = this.#spawn(['tenant', 'apply', file], secrets);
    const [status] = await once(command, 'exit');
    if (status !== 0) throw new Error(`The relay did not take ${file}.`);
  }

  async start() {
    const relay = (this.#running = this.#spawn(['dev', '--json', '--port', this.#port]));
    await new Promise((ready, fail) => {
      relay.stdout.once('data', ready);
      relay.once('error', fail);
      relay.once('exit', () => fail(new Error('The relay did not start. RELAY_PORT sets its port.')));
    });
  }

  async stop() {
    if (this.#running?.kill()) await once(this.#running, 'exit');
  }

  #spawn(words, secrets = {}) {
    const [program, ...before] = this.#binary ? [this.#binary] : ['cargo', 'run', '--quiet', '--'];
    // Your own settings could name a real database.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TABWIRE_'));
    return spawn(program, [...before, ...words, '--home', this.#home], {
      cwd: this.#binary ? undefined : CHECKOUT,
      env: { ...Object.fromEntries(inherited), ...secrets },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
  }
}
