// A person is an identity, not a name: ids, removals and emails, on each database.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { jsonLines } from '../support/command.mjs';
import { statusOf, untilStatus } from '../support/sign-in.mjs';
import { Postgres, Sqlite, useTeam, verified } from '../support/team.mjs';
import { until } from '../support/wait.mjs';

const idIn = (sentence) => /with the id (.*)\./.exec(sentence)[1];

async function assertFails(running, cause) {
  const { status, stderr } = await running;
  assert.match(stderr, cause);
  assert.equal(status, 1);
}

function assertRefused({ status, html }, cause) {
  assert.equal(status, 403);
  assert.match(html, cause);
}

for (const Store of [Sqlite, Postgres]) {
  describe(`members on ${Store.name}`, { concurrency: 3 }, () => {
    const team = useTeam(Store);

    it('keep their id and their removal from whoever takes their name', async () => {
      const tenant = await team.tenant('removal', (it) => it.line('everyone = true'));
      await tenant.print('member', 'add', 'Night desk', '--email', 'night@a.test', '--admin');
      const first = verified('first', 'night@a.test');
      assert.equal((await tenant.signIn(first)).id, 'night-desk');
      await tenant.print('member', 'remove', 'Night desk');

      const made = await tenant.run('token', 'create', '--user', 'Night desk');
      assert.match(made.stdout, /^tw_\w+\n$/);
      assert.match(made.stderr, /^Added the new member Night desk, with the id night-desk-\w{6}\.\n$/);
      assert.equal((await tenant.run('token', 'create', '--user', 'Night desk')).stderr, '');
      await assertFails(tenant.run('member', 'remove', 'night-desk'), /no longer a member/);
      for (const words of [
        ['member', 'add', '--id', 'night-desk'],
        ['member', 'add', 'Other', '--email', 'NIGHT@a.test'],
        ['member', 'add', 'Other', '--subject', 'first'],
        ['member', 'edit', 'Night desk', '--email', 'night@a.test'],
        ['token', 'create', '--user', 'night@a.test'],
      ])
        await assertFails(tenant.run(...words), /"night-desk", whom an administrator removed/);

      await tenant.print('member', 'add', 'day@a.test');
      for (const claims of [first, verified('first', 'day@a.test'), verified('second', 'night@a.test')])
        assertRefused(await tenant.signIn(claims), /administrator removed/);
      assert.deepEqual(await tenant.ids('--removed'), ['night-desk']);
      assert.match(await tenant.print('member', 'restore', 'night-desk'), /^Night desk is a member,/);
      assert.equal((await tenant.signIn(first)).id, 'night-desk');
      await assertFails(tenant.run('member', 'restore', 'night-desk'), /no member who was removed/);
    });

    it('may share a name, and are edited one by one', async () => {
      const tenant = await team.tenant('namesakes');
      const add = async (...words) => idIn(await tenant.print('member', 'add', 'Help desk', ...words));
      const [one, two] = [await add('--email', '1@a.test'), await add('--email', '2@a.test')];
      assert.notEqual(one, two);
      assert.equal(await add('--email', '2@a.test', '--admin'), two);
      await assertFails(tenant.run('member', 'add', 'Help desk'), /could be any of/);
      await assertFails(tenant.run('token', 'create', '--user', 'Help desk'), /could be any of/);
      await assertFails(tenant.run('member', 'add', 'Other', '--email', '2@a.test'), /has this email/);
      await assertFails(tenant.run('member', 'edit', two, '--email', '1@a.test'), /has this email/);

      const token = await tenant.print('token', 'create', '--user', two);
      await tenant.print('token', 'create', '--user', one);
      const listed = await tenant.print('token', 'list');
      for (const id of [one, two]) assert.ok(listed.includes(`Help desk (${id})`), listed);
      const edited = await tenant.print('member', 'edit', '2@a.test', '--name', 'Front desk', '--email', '');
      assert.equal(edited, `Front desk is an administrator, with the id ${two}.`);
      assert.doesNotMatch(await tenant.print('member', 'list'), /2@a.test/);
      assert.match(await tenant.print('member', 'edit', two, '--admin', 'false'), /is a member/);
      assert.equal(await statusOf(tenant.mcp, token), 200);
    });

    it('own their email from the first sign-in, if its domain answers for the account', async () => {
      const lines = (it) =>
        `${it.line('domains = ["a.test"]')}\nmembers = [{ id = "admin", email = "admin@a.test" }]`;
      const tenant = await team.tenant('binding', lines, '/accounts.google.com');
      const managed = (sub, email = 'admin@a.test') => verified(sub, email, { hd: 'a.test' });
      assertRefused(await tenant.signIn(verified('private', 'admin@a.test')), /private account/);
      const first = await tenant.signIn(managed('first'));
      assert.equal(first.id, 'admin');
      assertRefused(await tenant.signIn(verified('private', 'admin@a.test')), /private account/);
      assertRefused(await tenant.signIn(managed('second')), /Another account signed in with this email/);
      assert.equal((await tenant.signIn(managed('first', 'renamed@a.test'))).id, 'admin');
      assert.match(await tenant.declare(lines(tenant.provider)), /unchanged/);
      assertRefused(await tenant.signIn(managed('second')), /Another account/);

      await tenant.print('member', 'edit', 'admin', '--unbind');
      await untilStatus(tenant.mcp, first.access_token, 401);
      assert.equal((await tenant.signIn(managed('second'))).id, 'admin');
      assertRefused(await tenant.signIn(managed('first')), /Another account/);
    });

    it('stay one person when they are listed after the provider let them in', async () => {
      const tenant = await team.tenant('early', (it) => it.line('groups = ["staff"]'));
      const early = verified('early', 'early@a.test', { name: 'Early shift', groups: ['staff'] });
      await tenant.signIn(early);
      await tenant.print('member', 'edit', 'early', '--name', 'First shift');
      const tokens = await tenant.signIn(early);
      assert.equal(
        await tenant.print('member', 'add', 'early@a.test'),
        'First shift is a member, with the id early.',
      );
      assert.equal(await statusOf(tenant.mcp, tokens.access_token), 200);
      assert.equal((await tenant.signIn({ ...early, groups: [] })).id, 'early');
      assert.deepEqual(await tenant.ids(), ['early']);
    });

    it('come back with their id after a lapse, which the same subject of another issuer does not get', async () => {
      const tenant = await team.tenant('issuers', (it) => it.line('groups = ["staff"]'));
      const other = await team.tenant('issuers-other');
      const [own, staff] = [tenant.provider, { sub: '1', groups: ['staff'] }];
      assert.equal((await tenant.signIn(staff)).id, '1');
      assertRefused(await tenant.signIn({ sub: '1' }), /is not a member/);
      assert.equal((await tenant.signIn(staff)).id, '1');
      for (const [provider, id] of [
        [other.provider, /^1-\w{6}$/],
        [own, /^1$/],
      ]) {
        await tenant.declare((tenant.provider = provider).line('groups = ["staff"]'));
        assert.match((await tenant.signIn(staff)).id, id);
      }
      assert.deepEqual(await tenant.ids(), ['1']);
    });

    it('are matched to the tenants file by identity, and not brought back by it', async () => {
      const tenant = await team.tenant('filed');
      const declare = (...members) => tenant.declare(`members = [${members.map((it) => `{ ${it} }`)}]`);
      const desk = (number) => `name = "Desk", email = "${number}@a.test"`;
      await declare(desk(1), desk(2), 'name = "Script"');
      const [first, second, script] = await tenant.ids();
      assert.match(await declare('name = "Script"', desk(2), desk(1)), /unchanged/);
      const token = await tenant.print('token', 'create', '--user', first);

      await declare(desk(3), 'name = "Renamed", email = "2@a.test"', 'name = "Script"');
      const ids = await tenant.ids();
      assert.deepEqual(
        [first, second, script].map((id) => ids.includes(id)),
        [false, true, true],
      );
      await untilStatus(tenant.mcp, token, 401);
      await assertFails(tenant.apply(`members = [{ id = "${first}", ${desk(4)} }]`), /was someone else's/);
      await assertFails(
        tenant.apply(`members = [{ ${desk(4)} }, { ${desk(4)} }]`),
        /member 2: the email .* twice/,
      );

      for (const id of [second, script]) await tenant.print('member', 'remove', id);
      const told = await declare(desk(2), 'name = "Script"', `id = "${first}", ${desk(1)}`);
      for (const id of [second, script])
        assert.ok(told.includes(`${id} was removed by an administrator`), told);
      assert.deepEqual(await tenant.ids(), [first]);
    });

    it('are added, changed and dropped by the hundred, each with a record', async () => {
      const tenant = await team.tenant('many');
      const members = (admin) =>
        Array.from({ length: 600 }, (_, at) => `{ email = "${at}@a.test", admin = ${admin} }`);
      await tenant.declare(`members = [${members(false)}]`);
      const token = await tenant.print('token', 'create', '--user', '599@a.test');
      await tenant.declare(`members = [${members(true)}]`);
      await tenant.declare(`members = [${members(true).slice(0, 1)}]`);
      assert.deepEqual(await tenant.ids(), ['0@a.test']);
      await untilStatus(tenant.mcp, token, 401);
      const counts = async () => {
        const log = jsonLines(await tenant.print('audit', 'list', '--json'));
        const actions = ['member_added', 'member_promoted', 'member_removed', 'token_revoked'];
        return String(actions.map((action) => log.filter((record) => record.action === action).length));
      };
      await until('each record', async () => (await counts()) === '600,600,599,1');
    });
  });
}
