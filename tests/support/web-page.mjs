// The relay's own web pages in a browser. SCREENSHOTS names a folder for a picture of each one that is inspected.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { assertAccessible } from './accessibility.mjs';

const SCREENS = { dark: { width: 320, height: 640 }, light: { width: 1100, height: 760 } };

/** What holds for every page: in the dark at a small phone's width, and in the light at a desktop's. */
export async function inspectPage(page, name) {
  await page.waitForLoadState();
  assert.equal(await page.locator('img').count(), 0, `${name} shows markup as text`);
  assert.doesNotMatch(await page.title(), /· default ·/);
  const original = page.viewportSize();
  for (const [colorScheme, viewport] of Object.entries(SCREENS)) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    if (process.env.SCREENSHOTS) {
      const path = join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`);
      await page.screenshot({ path, fullPage: true, caret: 'initial' });
    }
    await assertAccessible(page);
  }
  await page.setViewportSize(original);
}

/** Clicks, and waits for the page that follows. */
export function follow(control) {
  return Promise.all([control.page().waitForEvent('load'), control.click()]);
}

/**
 * The worst of a double click: the relay acts on two earlier copies of the form at once, and the browser learns
 * nothing of either.
 */
export async function clickRepeatedly(button) {
  const { action, fields } = await button.evaluate((it) => ({
    action: it.hasAttribute('formaction') ? it.formAction : it.form.action,
    fields: [...new FormData(it.form, it)],
  }));
  const cookies = (await button.page().context().cookies()).map(({ name, value }) => `${name}=${value}`);
  async function send(url, jar) {
    const headers = { Cookie: jar.join('; '), Origin: url.origin };
    const body = new URLSearchParams(fields);
    const response = await fetch(url, { method: 'POST', redirect: 'manual', headers, body });
    if (response.status !== 307) return assert.equal(response.status, 303);
    const added = response.headers.getSetCookie().map((line) => line.split(';')[0]);
    return send(new URL(response.headers.get('location'), url), [...added, ...jar]);
  }
  await Promise.all([send(new URL(action), cookies), send(new URL(action), cookies)]);
  await follow(button);
}
