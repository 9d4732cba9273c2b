// Someone who follows the manual: a terminal in an empty folder, a browser, and a site of their own.

import assert from 'node:assert/strict';
import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { build } from 'esbuild';
import { connect } from '../../support/client.mjs';
import { ROOT, start, TABWIRE } from '../../support/command.mjs';
import { Site } from '../../support/site.mjs';
import { until } from '../../support/wait.mjs';
import { clickWidget, pairingCode, pairThroughWidget } from '../../support/widget.mjs';

const SAMPLE_CODE = '7K3QM-9XW2P';

export class Reader {
  /** What the pages' scripts have thrown. */
  errors = [];
  #programs = [];
  #clients = [];

  /** All that it starts ends with `test`. */
  static async start(test, browser) {
    const reader = new Reader();
    reader.folder = await mkdtemp(join(tmpdir(), 'tabwire-manual-'));
    reader.site = await Site.start();
    reader.context = await browser.newContext();
    test.after(() => reader.#stop());
    await reader.link('bin/tabwire', resolve(TABWIRE));
    reader.env = {
      PATH: [join(reader.folder, 'bin'), dirname(process.execPath), process.env.PATH].join(delimiter),
      TABWIRE_HOME: join(reader.folder, 'home'),
      TABWIRE_PORT: '0',
      TABWIRE_OPERATIONS_PORT: '0',
    };
    return reader;
  }

  /** The manual's text, with this reader's relay for the one that it names. */
  localised(text) {
    return text
      .replaceAll('cargo run -q --', 'tabwire')
      .replaceAll(':8787', `:${this.port}`)
      .replaceAll('wss://relay.example.com', `ws://localhost:${this.port}`)
      .replaceAll('wss://relay.example', `ws://localhost:${this.port}`);
  }

  async save(name, text) {
    await writeFile(await this.#pathFor(name), text);
  }

  async link(name, target) {
    await symlink(target, await this.#pathFor(name));
  }

  /** Runs shell lines, which must all succeed, and returns their output. */
  async run(script) {
    const { status, stdout, stderr } = await this.#shell(script).ended;
    assert.equal(status, 0, `${script}\n${stdout}${stderr}`);
    return stdout;
  }

  /** Runs shell lines whose last starts a server, until it prints `ready`. Returns that match's group, and the output. */
  async serve(script, ready) {
    const server = this.#shell(script.replace(/.*$/, 'exec $&'));
    const [, found] = await until('a server', () => {
      assert.equal(server.child.exitCode, null, server.stderr);
      return ready.exec(server.stdout + server.stderr);
    });
    return { found, stdout: server.stdout };
  }

  async startRelay(script = 'tabwire dev') {
    this.port = (await this.serve(script, /:(\d+)\/demo\//)).found;
    this.origin = `http://127.0.0.1:${this.port}`;
  }

  async client(token, { path = '/mcp', ...traits } = {}) {
    const client = await connect(this.origin + path, token.trim(), undefined, traits);
    this.#clients.push(client);
    return client;
  }

  async member(traits) {
    return this.client(await this.run('tabwire token create --user member'), traits);
  }

  async visit(url) {
    const page = await this.context.newPage();
    page.on('pageerror', (error) => this.errors.push(error.message));
    await page.goto(url);
    return page;
  }

  openHtml(html, headers) {
    return this.visit(this.site.page('/', { body: this.localised(html), headers }));
  }

  /** Opens a page with this module, bundled as in a project that has installed the adapter. */
  async openModule(source) {
    const { outputFiles } = await build({
      stdin: { contents: this.localised(source), resolveDir: await this.installPackages() },
      outdir: '/app',
      bundle: true,
      splitting: true,
      format: 'esm',
      write: false,
    });
    for (const { path, text } of outputFiles) this.site.files.set(path, { text });
    return this.openHtml('<script type="module" src="/app/stdin.js"></script>');
  }

  /** Returns the folder of a project that has the adapter, and the tests' packages above it. */
  installPackages() {
    return (this.project ??= Promise.all([
      this.link('node_modules', join(ROOT, 'node_modules')),
      this.link('app/node_modules/@tabwire/adapter', join(ROOT, 'adapter')),
    ]).then(() => join(this.folder, 'app')));
  }

  /** Runs shell lines that pair, with the widget's code, and allows that by this button. */
  async runPairing(page, script, button = 'Allow as driver') {
    const lines = script.replace(SAMPLE_CODE, await pairingCode(page));
    const [output] = await Promise.all([this.run(lines), clickWidget(page, button)]);
    return output;
  }

  /** Pairs a member as a driver. */
  async drive(page, traits) {
    const client = await this.member(traits);
    const id = (await pairThroughWidget(page, (code) => client.tool('pair_page', { code }))).json.page;
    return { client, id, call: (...request) => client.call(id, ...request) };
  }

  async #pathFor(name) {
    await mkdir(dirname(join(this.folder, name)), { recursive: true });
    return join(this.folder, name);
  }

  #shell(script) {
    const lines = `cd "$0"\n${this.localised(script)}`;
    this.#programs.push(start('bash', ['-e', '-o', 'pipefail', '-c', lines, this.folder], this.env));
    return this.#programs.at(-1);
  }

  async #stop() {
    await this.context.close();
    await Promise.all(this.#clients.map(({ sdk }) => sdk.close()));
    for (const { child } of this.#programs.toReversed()) child.kill('SIGKILL');
    await Promise.all(this.#programs.map(({ ended }) => ended));
    this.site.stop();
    await rm(this.folder, { recursive: true });
    assert.deepEqual(this.errors, []);
  }
}
