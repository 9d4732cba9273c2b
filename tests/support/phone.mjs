import assert from 'node:assert/strict';

const phones = [];
const problems = [];

/** A phone with cookies of its own. A script's error, a breach of the CSP or a secret in a request's head fails the test. */
export async function openPhone(tabs, options) {
  const page = await tabs.browser.newPage({ viewport: { width: 360, height: 740 }, ...options });
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && problems.push(line.text()));
  page.on('request', (request) => {
    const head = `${request.url().split('#')[0]} ${request.headers().referer}`;
    if (/\b[0-9a-f]{32}\b/.test(head)) problems.push(head);
  });
  phones.push(page);
  return page;
}

export async function closePhones() {
  await Promise.all(phones.splice(0).map((page) => page.close()));
  assert.deepEqual(problems.splice(0), []);
}
