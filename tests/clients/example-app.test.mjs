// Claude Code and the example app: it signs in through the app's own login, and is allowed once.

import assert from 'node:assert/strict';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { it } from 'node:test';
import { launchWithProfile } from '../support/chromium.mjs';
import { ExampleApp } from '../support/example-app.mjs';
import { until } from '../support/wait.mjs';
import { clickWidget, widgetText } from '../support/widget.mjs';
import { startAgent } from './agent.mjs';
import { claudeCode } from './programs/claude-code.mjs';

const OVERDUE = { tool: 'list_invoices', arguments: { status: 'overdue' } };
const FIRST_USERS = /1003[^]*1004/;

it('needs one click, and then nothing for a new tab or a restart, and never reaches another user', async (test) => {
  const app = await ExampleApp.prepare();
  // Claude Code would otherwise name a document on its maker's host as its client id.
  await mkdir(app.relayHome, { mode: 0o700 });
  await writeFile(join(app.relayHome, 'tabwire.toml'), 'advertise_client_metadata = false');
  test.after(() => app.stop());
  await app.resume();
  const startBrowser = () => launchWithProfile(join(app.folder, 'profile'));
  let browser = await startBrowser();
  test.after(() => browser.close());
  const connected = (tab) =>
    until('the assistant', async () => /Assistant connected/.test(await widgetText(tab)));

  const files = await claudeCode.signIn(app.mcp, (url) => app.authorize(browser, url, 'member-1'));
  const agent = await startAgent(test, claudeCode, { url: app.mcp }, { files });
  const overdue = async () => (await agent.call('read_page_tool', OVERDUE)).text;
  assert.match(agent.context, /Invoices holds the invoices/);

  let tab = await app.open(browser);
  await until('their own tab', async () => /awake/.test((await agent.call('list_pages')).text));
  const [answer] = await Promise.all([overdue(), clickWidget(tab, 'Always allow on this site')]);
  assert.match(answer, FIRST_USERS);

  const earlier = tab;
  tab = await app.open(browser);
  await earlier.close();
  await connected(tab);
  assert.match(await overdue(), FIRST_USERS, 'in a new tab');

  await browser.close();
  browser = await startBrowser();
  tab = await app.open(browser);
  await connected(tab);
  assert.match(await overdue(), FIRST_USERS, 'after the browser has restarted');

  await app.restartRelay();
  await until('the tab, after the relay has restarted', async () => FIRST_USERS.test(await overdue()));

  await tab.close();
  await browser.clearCookies();
  await app.open(browser, { user: 'member-2' });
  const second = await app.connectClient(browser);
  await until("the second user's tab", async () => (await second.pages()).length === 1);
  assert.equal((await second.pages())[0].role, 'none');
  assert.doesNotMatch((await agent.call('list_pages')).text, /"awake"/);
  assert.doesNotMatch(await overdue(), /"invoices"/);
});
