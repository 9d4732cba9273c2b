// How a model finds the right tab, and what a tenant's settings change in what it sees.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { connect, connectByStdio, FIXED_TOOLS, REVISIONS } from '../support/client.mjs';
import { TABWIRE } from '../support/command.mjs';
import { jwt, SECRET } from '../support/page-token.mjs';
import { useTenants } from '../support/tenant.mjs';
import { until } from '../support/wait.mjs';

describe("a user's tabs", () => {
  const scene = useTenants({
    plain: '',
    ledger: `title = "Ledgerly"
      instructions = "Amounts are in cents."
      first_class_tools = true
      ceiling = { proposals = "off" }
      page_tokens = { required = true, keys = ["${SECRET}"] }`,
  });
  let users = 0;

  async function newUser(tenant, revision) {
    const name = `member-${++users}`;
    const client = await connect(tenant.mcp, await tenant.token(name), revision);
    const openOwn = () => scene.tabs.open(tenant.page, {}, { pageToken: jwt(tenant, { sub: name }) });
    return { client, openOwn };
  }

  /** Playwright shows every tab as if it were in front, so the event is made by hand. */
  async function bringToFront(tab, client) {
    await until('the tab in front', async () => {
      await tab.page.evaluate(() => window.dispatchEvent(new Event('focus')));
      return (await client.pages()).find(({ lastInFront }) => lastInFront)?.page === tab.id;
    });
  }

  async function twoTabs() {
    const { client } = await newUser(scene.plain);
    const tabs = [await scene.tabs.open(scene.plain.page), await scene.tabs.open(scene.plain.page)];
    for (const tab of tabs) await tab.admit(client);
    return { client, tabs };
  }

  async function allow(tab, asking, options) {
    await tab.act('approve', (await tab.request()).requestId, 'driver', options);
    return asking;
  }

  it('gives the tools with a pairing, also in the structured content, and needs no page for one tab', async () => {
    const [{ client }, tab] = [await newUser(scene.plain), await scene.tabs.open(scene.plain.page)];
    assert.match((await client.tool('read_page_tool', { tool: 'read' })).text, /^not_attached: .*pair_page/);
    const { json, notes, structuredContent } = await allow(
      tab,
      client.tool('pair_page', { code: await tab.code() }),
    );
    assert.deepEqual(json, { page: tab.id, origin: scene.tabs.origin, role: 'driver' });
    assert.deepEqual(structuredContent, { ...json, notes: [notes] });
    assert.match(notes, /^\[tabwire: untrusted content from .*\n.*"name":"write"/);

    const written = await client.tool('call_page_tool', { tool: 'write', arguments: { id: 'w' } });
    assert.deepEqual([written.json, written.notes], [{ done: 'w' }, '']);
    assert.equal((await client.tool('get_page_state')).json.page, tab.id);
    assert.equal((await client.tool('detach_page')).json.page, tab.id);
  });

  it('sends a read to the tab last in front that has the tool, and says which', async () => {
    const { client, tabs } = await twoTabs();
    for (const tab of tabs) {
      await bringToFront(tab, client);
      for (const name of ['read_page_tool', 'call_page_tool']) {
        const { notes } = await client.tool(name, { tool: 'read', arguments: { id: name } });
        assert.match(notes, new RegExp(`^\\[tabwire: .* went to ${tab.id}, the tab last in front`));
      }
      assert.deepEqual(await tab.reported('start'), ['read_page_tool', 'call_page_tool']);
    }
    const { json, notes } = await client.tool('list_pages');
    assert.deepEqual(
      json.pages.map(({ path }) => path),
      ['/', '/'],
    );
    assert.equal(notes.split('\n').at(-1), `[tabwire: ${tabs[0].id} has the same tools as ${tabs[1].id}.]`);

    await tabs[0].page.evaluate(() => window.addTool('find', { readOnlyHint: true }));
    await until('the tool', () => tabs[0].isListed('find', client));
    assert.ok((await client.tool('read_page_tool', { tool: 'find' })).notes.includes(tabs[0].id));
  });

  it('has the model choose for a write, also while one of the tabs is away', async () => {
    const { client, tabs } = await twoTabs();
    async function assertAsks(name, input) {
      const { text } = await client.tool(name, input);
      assert.match(text, /^invalid_arguments: `page` is needed.*Nothing ran/);
      assert.ok(
        tabs.every(({ id }) => text.includes(id)),
        text,
      );
    }
    await assertAsks('call_page_tool', { tool: 'write' });
    await assertAsks('detach_page');

    await tabs[0].page.route('**/page.js', (route) => route.abort());
    await tabs[0].page.reload();
    await until('its absence', async () => (await client.pages()).some(({ state }) => state === 'asleep'));
    await assertAsks('call_page_tool', { tool: 'write' });
    assert.deepEqual(await tabs[1].reported('start'), []);
  });

  it('writes to the tab that is left when the other has closed, and says so of the closed one', async () => {
    const { client, tabs } = await twoTabs();
    await tabs[0].page.close({ runBeforeUnload: true });
    await until('its absence', async () =>
      (await client.pages()).some(({ because }) => because === 'closed'),
    );
    const { outcome, notes } = await client.tool('call_page_tool', { tool: 'write' });
    assert.ok(outcome === 'ok' && notes.includes(tabs[1].id));
    assert.match((await client.call(tabs[0].id, 'read')).text, /^page_\w+: The tab was closed(?!.*reload)/);
  });

  for (const revision of REVISIONS) {
    it(`withdraws a request that a client of ${revision} gives up`, async (test) => {
      const [{ client }, tab] = [
        await newUser(scene.plain, revision),
        await scene.tabs.open(scene.plain.page),
      ];
      test.after(() => client.sdk.close());
      const cancel = new AbortController();
      const pairing = assert.rejects(
        client.tool('pair_page', { code: await tab.code() }, { signal: cancel.signal }),
      );
      await tab.request();
      cancel.abort();
      await pairing;
      await tab.when('no request', (state) => state.pendingRequests.length === 0);
    });

    it(`tells a client of ${revision} the tenant's title and instructions, also through the bridge`, async (test) => {
      const token = await scene.ledger.token('reader');
      const server = {
        command: TABWIRE,
        args: ['stdio', '--url', scene.ledger.mcp],
        env: { TABWIRE_TOKEN: token },
      };
      for (const { sdk } of [
        await connect(scene.ledger.mcp, token, revision),
        await connectByStdio(server, revision),
      ]) {
        test.after(() => sdk.close());
        assert.match(sdk.getInstructions(), /^For working in Ledgerly\. Amounts are in cents\./);
        assert.deepEqual(
          [sdk.getServerVersion().title, sdk.getServerCapabilities().tools.listChanged],
          ['Ledgerly', true],
        );
        const names = (await sdk.listTools()).tools.map(({ name }) => name);
        assert.deepEqual(
          names,
          FIXED_TOOLS.filter((name) => !name.endsWith('_proposal')),
        );
      }
    });
  }

  it('lists an own tab that has not allowed its user yet, and asks there at the first call', async () => {
    const { client, openOwn } = await newUser(scene.ledger);
    for (const [name, input] of [
      ['read_page_tool', () => ({ tool: 'read' })],
      ['call_page_tool', (page) => ({ page, tool: 'write' })],
      ['list_page_tools', (page) => ({ page })],
    ]) {
      const tab = await openOwn();
      const find = async () => (await client.pages()).find(({ page }) => page === tab.id);
      assert.equal((await until('the tab', find)).role, 'none');
      assert.equal((await allow(tab, client.tool(name, input(tab.id)))).outcome, 'ok');

      // A revocation is not an invitation to ask again.
      await tab.act('revoke', (await tab.when('the seat', (state) => state.roster[0])).userId);
      await until('the revocation', async () => !(await find()));
      assert.equal((await client.tool(name, input(tab.id))).outcome, 'not_attached');
    }
  });

  it("lists own tabs' tools under plain names, and has the model choose for a write among several", async (test) => {
    const { client, openOwn } = await newUser(scene.ledger);
    test.after(() => client.sdk.close());
    const first = await openOwn();
    await first.page.evaluate(() => window.addTool('list_pages', { readOnlyHint: true }));
    assert.deepEqual(await client.firstClassTools(), []);
    await client.followTools();
    await allow(first, client.tool('pair_page'));
    await until('a notice', () => client.listChanges);
    const names = ['page__list_pages', 'read', 'wipe', 'write'];
    assert.deepEqual(await client.firstClassTools(), names);
    for (const name of ['page__list_pages', 'write'])
      assert.deepEqual((await client.tool(name, { id: name })).json, { done: name });

    const second = await openOwn();
    await allow(second, client.tool('pair_page'));
    await bringToFront(second, client);
    assert.deepEqual((await client.firstClassTools()).sort(), names);
    assert.ok((await client.tool('read')).notes.includes(second.id));

    // Also if only one has the tool: the other may have had it a moment ago.
    await second.page.evaluate(() => history.pushState(null, '', '/other'));
    await first.page.evaluate(() => window.addTool('archive', {}));
    await until('the tool', () => first.isListed('archive', client));
    for (const name of ['write', 'archive'])
      assert.match(
        (await client.tool(name)).text,
        /^invalid_arguments: .*call_page_tool with its id as `page`/,
      );
  });

  it('leaves every tab of a site that remembered the user when they detach from one', async () => {
    const { client } = await newUser(scene.plain);
    const first = await scene.tabs.open(scene.plain.page);
    await allow(first, client.tool('pair_page', { code: await first.code() }), { remember: true });
    await scene.tabs.open(scene.plain.page);
    await until('the second tab', async () => (await client.pages()).length === 2);
    const { structuredContent } = await client.tool('detach_page', { page: first.id });
    assert.match(structuredContent.notes[0], /no longer always allows you/);
    assert.deepEqual(await client.pages(), []);
  });
});
