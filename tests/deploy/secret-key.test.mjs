// The secret key: who may change it, who may make one, and the way on when it is lost. And what a backup leaves.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { start, tabwire, TABWIRE } from '../support/command.mjs';
import { freePort } from '../support/ports.mjs';
import { statusOf } from '../support/sign-in.mjs';
import { until } from '../support/wait.mjs';
import { serve } from './support/hosted.mjs';
import { run, startPostgres, stop, temporaryFolder } from './support/programs.mjs';

const [OLD, NEW] = ['o', 'n'].map((letter) => letter.repeat(32));

let folder, postgres;
before(async () => {
  folder = temporaryFolder();
  const account = { user: 'relay', password: 'relay', database: 'relay' };
  postgres = await startPostgres({ ...account, data: join(folder, 'postgres'), port: await freePort() });
});
after(() => stop(postgres, 'SIGINT').then(() => rmSync(folder, { recursive: true })));

const print = async (env, ...words) => (await run(TABWIRE, words, { env })).trim();
const keyed = (env, key) => ({ ...env, TABWIRE_SECRET_KEY: key });
const hidden = (env) => readdirSync(env.TABWIRE_HOME).filter((name) => name.startsWith('.'));

/** A database under OLD, with a tenant and one member's token. `env` has no key. */
async function used(name, more) {
  const port = String(await freePort());
  const env = { TABWIRE_HOME: join(folder, name), TABWIRE_PORT: port, TABWIRE_DRAIN_SECONDS: '0', ...more };
  await print(keyed(env, OLD), 'tenant', 'create', 'school', '--origin', 'loopback');
  const token = await print(keyed(env, OLD), 'token', 'create', '--tenant', 'school', '--user', 'desk');
  return { env, status: () => statusOf(`http://127.0.0.1:${port}/t/school/mcp`, token) };
}

async function whileServing(env, work) {
  const relay = await serve(env);
  await work().finally(() => stop(relay));
}

describe('a new secret key', () => {
  it('is put to use by a relay, and by no command', async () => {
    const { env, status } = await used('rotated');
    const both = keyed(env, `${NEW},${OLD}`);
    await whileServing(keyed(env, OLD), async () => {
      for (const line of ['audit verify', 'keys rotate', 'tenant origins school --add https://a.example'])
        await print(both, ...line.split(' '));
      assert.equal(await status(), 200);
    });
    assert.match(await print(keyed(env, OLD), 'tenant', 'show', 'school'), /a\.example/);

    await whileServing(both, () => print(keyed(env, `${OLD},${NEW}`), 'keys', 'rotate'));
    await whileServing(keyed(env, NEW), async () => assert.equal(await status(), 200));
  });
});

describe('without the key', () => {
  it('nothing makes a new one, and a backup is whole but fails', async () => {
    const { env } = await used('bare');
    const keyFile = join(env.TABWIRE_HOME, 'secret-key');
    for (const line of ['token list', 'serve all', 'dev', 'backup']) {
      const { status, stderr } = await tabwire(line.split(' '), { ...env, TABWIRE_OPERATIONS_PORT: '0' });
      assert.deepEqual([status, existsSync(keyFile)], [1, false], line);
      assert.match(stderr, /set TABWIRE_SECRET_KEY/);
    }
    writeFileSync(keyFile, NEW);
    const { status, stdout, stderr } = await tabwire(['backup'], env);
    assert.deepEqual([status, stdout.slice(0, 6)], [1, 'SQLite']);
    assert.match(stderr, /no key that opens it.*another key/);
    assert.doesNotMatch(stderr, /Also keep/);
  });
});

describe('tabwire keys reset', () => {
  for (const [name, more] of Object.entries({
    SQLite: () => ({}),
    PostgreSQL: () => ({ TABWIRE_DATABASE_URL: postgres.url }),
  })) {
    it(`says what it costs, and then keeps the members and the log, on ${name}`, async () => {
      const { env, status } = await used(name, more());
      const inSchool = (env, ...words) => print(env, ...words, '--tenant', 'school');
      const saved = join(folder, `${name}.json`);
      writeFileSync(saved, await inSchool(keyed(env, OLD), 'audit', 'checkpoint'));
      const log = await inSchool(keyed(env, OLD), 'audit', 'list');
      assert.match((await tabwire(['keys', 'reset', '--yes'], keyed(env, OLD))).stderr, /nothing to reset/);

      const lost = name === 'SQLite' ? env : keyed(env, NEW);
      assert.match(
        (await tabwire(['keys', 'reset'], lost)).stderr,
        /all that the tenants file gives it, except its members[^]*--yes/,
      );
      assert.ok(!existsSync(join(env.TABWIRE_HOME, 'secret-key')));
      assert.match(await print(keyed(env, OLD), 'tenant', 'show', 'school'), /loopback/);

      assert.match(await print(lost, 'keys', 'reset', '--yes'), /school: suspended/);
      await whileServing(lost, async () => {
        assert.equal(await status(), 403);
        await print(lost, 'tenant', 'resume', 'school');
        await until('the member', async () => (await status()) === 200);
      });
      assert.ok((await inSchool(lost, 'audit', 'list')).startsWith(log));
      assert.match(await inSchool(lost, 'audit', 'verify', '--checkpoint', saved), /intact/);
      assert.match(await print(lost, 'audit', 'list', '--tenant', '_relay'), /secret_key_reset/);
    });
  }

  it('does not run beside a relay, and keeps those whom the provider let in', async () => {
    await run('psql', ['-c', 'CREATE DATABASE provided', postgres.url]);
    const url = postgres.url.replace(/relay$/, 'provided');
    const { env, status } = await used('provided', { TABWIRE_DATABASE_URL: url });
    const file = join(folder, 'provided.toml');
    const client = 'client_id = "relay", client_secret = "a secret"';
    const provider = `provider = { issuer = "http://127.0.0.1:9", ${client}, everyone = true }`;
    writeFileSync(file, `[[tenant]]\nname = "school"\norigins = ["loopback"]\n${provider}`);
    await print(keyed(env, OLD), 'tenant', 'apply', file);
    await run('psql', ['-c', "UPDATE auth_people SET source = 'provider' WHERE user_id = 'desk'", url]);

    const lost = keyed(env, NEW);
    await whileServing(keyed(env, OLD), async () => {
      assert.match((await tabwire(['keys', 'reset', '--yes'], lost)).stderr, /stop every replica first/);
      assert.equal(await status(), 200);
    });
    await print(lost, 'keys', 'reset', '--yes');
    await print(lost, 'tenant', 'apply', file);
    await print(lost, 'tenant', 'resume', 'school');
    await whileServing(lost, async () => assert.equal(await status(), 200));
  });
});

describe('a copy on its way', () => {
  it('is gone when a backup is killed while its reader stalls', async () => {
    const env = keyed((await used('stalled')).env, OLD);
    const { child, ended } = start(TABWIRE, ['backup'], env);
    await once(child.stdout, 'data');
    child.kill('SIGKILL');
    await ended;
    assert.deepEqual(hidden(env), []);
  });

  it('goes with an interrupted restore, and after a killed one at the next start', async () => {
    const env = keyed({ TABWIRE_HOME: join(folder, 'killed'), TABWIRE_PORT: '0' }, OLD);
    mkdirSync(env.TABWIRE_HOME);
    for (const [signal, left] of Object.entries({ SIGINT: 0, SIGKILL: 1 })) {
      const { child, ended } = start(TABWIRE, ['restore'], env);
      await until('its draft', () => hidden(env).length);
      child.kill(signal);
      await ended;
      assert.equal(hidden(env).length, left);
    }
    await whileServing(env, async () => assert.deepEqual(hidden(env), []));
  });

  it('goes at the next backup if 0.1.0 left it, and no other file does', async () => {
    const env = keyed((await used('left')).env, OLD);
    const file = (name) => join(env.TABWIRE_HOME, name);
    await run('sh', ['-c', '"$0" backup > "$1"', TABWIRE, file('copy')], { env });
    copyFileSync(file('copy'), file('.tmpAb12Cd'));
    writeFileSync(file('.tmpOthers'), 'of another program');
    assert.equal((await tabwire(['backup'], env)).status, 0);
    assert.deepEqual(hidden(env), ['.tmpOthers']);
  });
});
