import assert from 'node:assert/strict';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { jsonLines, readyLine, start, tabwire, TABWIRE } from './command.mjs';
import { freePort } from './ports.mjs';

/** `tabwire dev` on a free port and a data folder of its own. */
export class Relay {
  #env;
  #flags;
  #port;
  #runs = [];

  static async start(env = {}, flags = [], setUp = undefined) {
    const relay = new Relay();
    // The name has characters that a shell would read.
    relay.home = await mkdtemp(join(tmpdir(), "tabwire's $home "));
    relay.#env = env;
    relay.#flags = flags;
    relay.#port = String(await freePort());
    await relay.resume(setUp);
    return relay;
  }

  /** Starts it again, on the same port and folder. `setUp` is a line for the shell that becomes the relay. */
  async resume(setUp) {
    const command = [TABWIRE, 'dev', '--json', '--port', this.#port, '--home', this.home, ...this.#flags];
    const [program, ...words] = setUp ? ['sh', '-c', `${setUp} && exec "$@"`, 'sh', ...command] : command;
    this.#runs.push(start(program, words, this.#env));
    Object.assign(this, await readyLine(this.#runs.at(-1)));
    this.token = (await readFile(this.tokenFile, 'utf8')).trim();
  }

  kill(signal) {
    this.#runs.at(-1).child.kill(signal);
    return this.#runs.at(-1).ended;
  }

  async stop() {
    await this.kill('SIGTERM');
    await rm(this.home, { recursive: true });
  }

  /** All that it has printed. */
  get output() {
    return this.#runs.map(({ stdout, stderr }) => stdout + stderr).join('');
  }

  /** Runs another command on the same folder. */
  run(...words) {
    return tabwire([...words, '--home', this.home]);
  }

  async createToken(user) {
    return (await this.#print('token', 'create', '--user', user)).trim();
  }

  async audit() {
    return jsonLines(await this.#print('audit', 'list', '--json'));
  }

  async #print(...words) {
    const { status, stdout, stderr } = await this.run(...words);
    assert.equal(status, 0, stderr);
    return stdout;
  }
}
