// Settings, tenants and sign-in. Nobody signs in at a provider here, so the sample issuers are never contacted.

import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { it } from 'node:test';
import { read } from '../../../tools/site/manual.mjs';
import { dial } from '../../support/link.mjs';
import { until } from '../../support/wait.mjs';
import { clickWidget } from '../../support/widget.mjs';
import { block } from './blocks.mjs';
import { GREETING_PAGE } from './pages.mjs';

const SECRET = 'a secret of at least thirty-two characters';

/** Blocks that are whole files of examples/login, which tests/relay/account-page.test.mjs runs. */
const LOGIN_ROUTES = {
  'node.mjs': block('docs/app-login.md', 'SignJWT'),
  'python.py': block('docs/app-login.md', 'import jwt'),
};

async function assertAdmits(url, origin) {
  (await dial(url, origin)).socket.terminate();
  await assert.rejects(dial(url, 'https://other.example'), /403/);
}

function pageToken(claims) {
  const parts = [{ alg: 'HS256' }, { ...claims, exp: Math.floor(Date.now() / 1000) + 600 }];
  const text = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  return `${text}.${createHmac('sha256', SECRET).update(text).digest('base64url')}`;
}

export function hosting(follow) {
  follow('settings: the file', [block('docs/settings.md', 'allowed_origins')], async (reader, settings) => {
    await reader.save('home/tabwire.toml', settings);
    await reader.startRelay();
    await assertAdmits(`ws://127.0.0.1:${reader.port}/page`, 'https://app.example.com');
  });

  follow('quick start: a tunnel', [block('docs/quick-start.md', '--public-url')], async (reader, lines) => {
    const [dev, createToken] = lines.split('\n');
    await reader.startRelay(dev);
    assert.deepEqual(await (await reader.client(await reader.run(createToken))).pages(), []);
  });

  follow(
    'run a relay: one process, its members and its backup',
    [
      block('docs/run-a-relay.md', 'serve all'),
      block('docs/run-a-relay.md', '--expires'),
      block('docs/run-a-relay.md', 'tabwire backup'),
    ],
    async (reader, serve, addAdministrator, backUp) => {
      const { found: address, stdout: token } = await reader.serve(serve, /"address":"(.*?)"/);
      reader.origin = `http://${address}`;
      await assertAdmits(`ws://${address}/page`, 'https://app.example.com');
      const [secondToken] = (await reader.run(addAdministrator)).split('\n');
      for (const each of [token, secondToken])
        assert.deepEqual(await (await reader.client(each)).pages(), []);
      assert.match(await reader.run('tabwire member list'), /Support desk.*admin|admin.*Support desk/);
      await reader.run(backUp);
      assert.equal(await reader.run('head -c 15 tabwire.db'), 'SQLite format 3');
    },
  );

  follow(
    "tenants: the file, and the console's first administrator",
    [
      block('docs/tenants.md', '[[tenant]]'),
      block('docs/tenants.md', 'tenant apply'),
      block('docs/tenants.md', 'member add'),
    ],
    async (reader, file, apply, addAdministrator) => {
      reader.env.SCHOOL_SECRET = SECRET;
      await reader.save('tenants.toml', file);
      await reader.run(apply);
      const token = (await reader.run(addAdministrator)).trim().split('\n').at(-1);
      await reader.startRelay();
      await assertAdmits(`ws://127.0.0.1:${reader.port}/t/school/page`, 'https://one.class.example.org');
      assert.deepEqual(await (await reader.client(token, { path: '/t/school/mcp' })).pages(), []);
    },
  );

  follow('tenants: the members file', [block('docs/tenants.md', '# subject=')], async (reader, file) => {
    await reader.save('members', file);
    reader.env.TABWIRE_MEMBERS_FILE = 'members';
    await reader.startRelay();
    assert.match(await reader.run('tabwire member list'), /support.*Support desk/);
  });

  const guide = (words) => block('docs/page-tokens.md', words);

  follow(
    'page tokens: a product of your own',
    [guide('[[tenant]]'), guide('pageToken()')],
    async (reader, file, attach) => {
      Object.assign(reader.env, { PAGE_TOKEN_SECRET: SECRET, CLIENT_SECRET: SECRET });
      await reader.save('tenants.toml', file.replace('https://notes.example.com', reader.site.origin));
      const token = await reader.run(
        'tabwire tenant apply tenants.toml >&2\ntabwire token create --tenant notes --user member-1',
      );
      await reader.startRelay();
      const aud = `http://localhost:${reader.port}/t/notes`;
      reader.site.files.set('/page-token', { text: pageToken({ sub: 'member-1', aud }) });
      const page = await reader.openModule(
        `import { attach } from '@tabwire/adapter';${GREETING_PAGE}${attach}`,
      );
      const client = await reader.client(token, { path: '/t/notes/mcp' });
      const { page: id } = await until('the tab', async () => (await client.pages())[0]);
      const [{ body }] = await Promise.all([client.call(id, 'greet'), clickWidget(page, 'Allow as driver')]);
      assert.match(body, /Hello/);
    },
  );

  it("your app's login: quotes the examples as they are", () => {
    for (const [file, text] of Object.entries(LOGIN_ROUTES))
      assert.equal(text, read(`examples/login/${file}`).trim());
  });
}
