// Settings, tenants and sign-in. Nobody signs in at a provider here, so the sample issuers are never contacted.

import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { join } from 'node:path';
import { read, ROOT } from '../../../tools/site/manual.mjs';
import { dial } from '../../support/link.mjs';
import { clickWidget, pairingCode } from '../../support/widget.mjs';
import { block } from './blocks.mjs';
import { GREETING_PAGE } from './pages.mjs';

const SECRET = 'a secret of at least thirty-two characters';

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
    'page tokens: the example',
    [guide('npm ci'), guide('add_note')],
    async (reader, startNotes, addNote) => {
      await reader.startRelay();
      await reader.save(
        'examples/saas/tenant.toml',
        read('examples/saas/tenant.toml').replace('http://localhost:3000', 'loopback'),
      );
      await reader.link('examples/saas/main.mjs', join(ROOT, 'examples/saas/main.mjs'));
      Object.assign(reader.env, { PORT: '0', TENANT_URL: `http://localhost:${reader.port}/t/notes` });
      // The test command has installed the packages.
      const { found: notes } = await reader.serve(startNotes.replace('npm ci\n', ''), /Notes is at (\S+)\n/);
      const page = await reader.visit(notes);
      await page.getByRole('button', { name: 'Sign in' }).click();
      await pairingCode(page);
      await Promise.all([reader.run(addNote), clickWidget(page, 'Allow as driver')]);
      await page.getByRole('listitem').getByText('Hello').waitFor();
    },
  );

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
      await pairingCode(page);
      const client = await reader.client(token, { path: '/t/notes/mcp' });
      const [{ json }] = await Promise.all([client.tool('pair_page'), clickWidget(page, 'Allow as driver')]);
      assert.match((await client.call(json.page, 'greet')).body, /Hello/);
    },
  );
}
