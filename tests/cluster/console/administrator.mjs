// A cluster, and its administrator signed in to the console in Chromium, for the file that imports this.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { after, afterEach, before } from 'node:test';
import { connect } from '../../support/client.mjs';
import { Cluster } from '../../support/cluster.mjs';
import { signInAtProvider } from '../../support/sign-in.mjs';
import { Tabs } from '../../support/tabs.mjs';
import { inspectPage } from '../../support/web-page.mjs';

export const MARKUP = `"'></bdi><img src=x onerror=alert(1)>&amp;`;
const DESKTOP = { width: 1100, height: 760 };

export let cluster, tabs, page, base, school;
export const problems = [];

before(async () => {
  [cluster, tabs] = [await Cluster.start(), await Tabs.start()];
  base = new URL(cluster.console).origin;
  school = cluster.announced.tenants[1];
  page = await openBrowser();
  await page.goto(cluster.console);
  await signInAtProvider(page, cluster.admin);
});
afterEach(async () => {
  for (const tab of tabs.context.pages()) await tab.evaluate(() => window.handle?.close());
  await tabs.closeAll();
  assert.deepEqual(problems.splice(0), []);
});
after(() => Promise.all([cluster?.stop(), tabs?.stop()]));

/** With cookies of its own. A script's error or a breach of the CSP fails the test. */
export async function openBrowser(options) {
  const permissions = ['clipboard-read', 'clipboard-write'];
  const page = await tabs.browser.newPage({ viewport: DESKTOP, permissions, ...options });
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && problems.push(line.text()));
  return page;
}

export const visit = (route) => page.goto(cluster.console + route);
export const control = (name, within = page) =>
  within.getByRole('button', { name }).or(within.getByRole('link', { name }));
export const row = (hasText) => page.getByRole('listitem').filter({ hasText });
export const card = (tab) => page.locator('section').filter({ hasText: tab.id });
export const says = async (role, words) => assert.match(await page.getByRole(role).innerText(), words);
export const loading = (action) => Promise.all([page.waitForEvent('load'), action()]);
export const press = (name, within) => loading(() => control(name, within).click());
export const records = () => page.locator('tbody tr').allInnerTexts();
export const token = (user) => cluster.print('token', 'create', '--user', user);

export async function submit(button, fields) {
  for (const [label, value] of Object.entries(fields))
    await page.getByLabel(new RegExp(`^${label.replace(/[()]/g, '\\$&')}`)).fill(value);
  await press(button);
}

export async function copy(what) {
  await control(`Copy ${what}`).click();
  await control(`Copied ${what}`).waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

export async function download(name) {
  const [file] = await Promise.all([page.waitForEvent('download'), control(name).click()]);
  return { path: await file.path(), text: await readFile(await file.path(), 'utf8') };
}

export async function driven(secret = cluster.tokens[0], role = 'driver') {
  const [tab, client] = [await tabs.open(cluster.page), await connect(cluster.mcp, secret)];
  await tab.admit(client, role);
  return { tab, client };
}

export const inspect = (name, shown = page) => inspectPage(shown, name);
