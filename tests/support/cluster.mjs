import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { appendFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { jsonLines, readyLine, start, tabwire, TABWIRE, XTASK } from './command.mjs';
import { sumOfSeries } from './metrics.mjs';
import { freePort } from './ports.mjs';
import { until } from './wait.mjs';

export const SERVICES = [
  'console',
  'gateway-mcp',
  'page-gateway',
  'room-service',
  'auth-service',
  'audit-service',
];
export const replicasOf = (service) => [`${service}-1`, `${service}-2`];
export const REPLICAS = SERVICES.flatMap(replicasOf);

/** `cargo xtask cluster`. A process is named as its files are: `room-service-1`, `redis`, `postgres`. */
export class Cluster {
  static async start(env) {
    const cluster = new Cluster();
    cluster.folder = join(tmpdir(), `tabwire-cluster-${crypto.randomUUID()}`);
    // Reserved by this process, so that a test can use the port again after the cluster has stopped.
    const flags = ['--port', String(await freePort()), '--binary', TABWIRE, '--folder', cluster.folder];
    cluster.task = start(XTASK, ['cluster', '--json', ...flags], env);
    cluster.announced = await readyLine(cluster.task);
    return Object.assign(cluster, cluster.announced.tenants[0], {
      base: new URL(cluster.announced.tenants[0].mcp).origin,
    });
  }

  /** `keep` leaves the logs and the database to look at. */
  async stop({ keep = false } = {}) {
    this.task.child.kill('SIGTERM');
    const { status } = await this.task.ended;
    if (!keep) await rm(this.folder, { recursive: true, force: true });
    return status;
  }

  read(file) {
    return readFileSync(join(this.folder, file), 'utf8');
  }

  pid(name) {
    return Number(this.read(`${name}.pid`));
  }

  setting(replica, key) {
    return JSON.parse(new RegExp(`^${key} = (.*)$`, 'm').exec(this.read(`${replica}.toml`))[1]);
  }

  /** Takes effect at the replica's next start. */
  addSetting(replica, key, value) {
    return appendFile(join(this.folder, `${replica}.toml`), `${key} = ${JSON.stringify(value)}\n`);
  }

  /** The same, for one that it has. */
  changeSetting(replica, key, value) {
    const line = new RegExp(`^${key} = .*$`, 'm');
    const changed = this.read(`${replica}.toml`).replace(line, () => `${key} = ${JSON.stringify(value)}`);
    return writeFile(join(this.folder, `${replica}.toml`), changed);
  }

  /** A gateway's own address, past the proxy. */
  address(replica) {
    return `127.0.0.1:${this.setting(replica, 'port')}`;
  }

  /** TLS options with which to be `service`. */
  credentials(service) {
    return { ca: this.read('ca.crt'), cert: this.read(`${service}.crt`), key: this.read(`${service}.key`) };
  }

  operations(replica, path) {
    return fetch(`http://127.0.0.1:${this.setting(replica, 'operations_port')}${path}`);
  }

  async metric(replica, prefix) {
    return sumOfSeries(await this.operations(replica, '/metrics'), prefix);
  }

  async busiestOwner() {
    const [first, second] = replicasOf('room-service');
    const rooms = (replica) => this.metric(replica, 'tabwire_rooms');
    return (await rooms(first)) >= (await rooms(second)) ? first : second;
  }

  /** Ends a process, and waits until its successor is ready. */
  async restart(name, signal) {
    const pid = this.pid(name);
    process.kill(pid, signal);
    await this.#successor(name, pid);
  }

  /** Kills a process and keeps it down, by stopping the task that would start it. Returns what ends that. */
  async suspend(name) {
    const pid = this.pid(name);
    this.task.child.kill('SIGSTOP');
    process.kill(pid, name === 'postgres' ? 'SIGQUIT' : 'SIGKILL');
    await until(`${name} to end`, async () => !(await this.#isReady(name).catch(() => false)));
    return () => {
      this.task.child.kill('SIGCONT');
      return this.#successor(name, pid);
    };
  }

  async #successor(name, pid) {
    await until(`${name} to start again`, () => this.pid(name) !== pid);
    await until(`${name} to be ready`, () => this.#isReady(name).catch(() => false));
  }

  async #isReady(name) {
    if (name === 'redis') return (await this.redis('PING')).includes('PONG');
    if (name === 'postgres') return (await this.run('token', 'list')).status === 0;
    return (await this.operations(name, '/readyz')).ok;
  }

  /** Returns the raw reply. */
  async redis(command) {
    const { port, password } = new URL(this.setting(REPLICAS[0], 'redis_url'));
    const socket = connect({ host: '127.0.0.1', port, ca: this.read('ca.crt') });
    let reply = '';
    socket.on('data', (text) => (reply += text)).write(`AUTH ${password}\r\n${command}\r\nQUIT\r\n`);
    await once(socket, 'close');
    return reply;
  }

  /** For what only time, or someone at the database, could do. */
  async sql(statement) {
    const { status, stdout, stderr } = await start('psql', [
      '-Atc',
      statement,
      this.setting(REPLICAS[0], 'database_url'),
    ]).ended;
    assert.equal(status, 0, stderr);
    return stdout.trim();
  }

  async print(...words) {
    const { status, stdout, stderr } = await this.run(...words);
    assert.equal(status, 0, stderr);
    return stdout.trim();
  }

  async audit(...words) {
    return jsonLines(await this.print('audit', 'list', '--json', ...words));
  }

  /** Applies a tenant with these lines of the tenants file, and returns how to reach it. */
  async declare(name, lines = 'origins = ["loopback"]') {
    const file = join(this.folder, `tenant-${name}.toml`);
    await writeFile(file, `[[tenant]]\nname = "${name}"\n${lines}`);
    await this.print('tenant', 'apply', file);
    const base = `${new URL(this.mcp).origin}/t/${name}`;
    const token = (user, ...more) => this.print('token', 'create', '--tenant', name, '--user', user, ...more);
    return {
      name,
      base,
      token,
      mcp: `${base}/mcp`,
      page: `${base.replace('http', 'ws')}/page`,
      console: `${base}/console`,
    };
  }

  /** A tenant's line for the cluster's provider. `rules` says whom it lets in. */
  providerLine(rules = 'everyone = true') {
    const client = 'client_id = "tabwire", client_secret = "file:provider.secret"';
    return `provider = { issuer = "${this.announced.provider}", ${client}, ${rules} }`;
  }

  /** Runs an operator's command. */
  run(...words) {
    return tabwire([...words, '--config', join(this.folder, 'admin.toml')]);
  }
}
