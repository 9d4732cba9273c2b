import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { joinByHttp, joinInBrowser } from '../support/guest.mjs';
import { closePhones, openPhone } from '../support/phone.mjs';
import { useScene } from '../support/scene.mjs';
import { postForm } from '../support/sign-in.mjs';
import { until } from '../support/wait.mjs';

describe('guests in local mode', () => {
  const scene = useScene({ env: { TABWIRE_MAX_SIGN_INS_PER_ADDRESS: '8' } });

  it('give a name and connect a client, within the limits on tokens and on an address', async () => {
    const { tab } = await scene.driven();
    const { link } = await tab.act('invite', { uses: 40 });
    await joinInBrowser(await openPhone(scene.tabs), link, 'Guest 1');
    await closePhones();
    const guest = await joinByHttp(link, 'Guest 2');
    assert.equal((await (await guest.connectWithOAuth()).call(tab.id, 'read')).outcome, 'ok');

    const many = (count, act) => Promise.all(Array.from({ length: count }, act));
    await many(20, () => guest.token());
    await assert.rejects(guest.token(), /a guest may have 20 tokens/);
    await assert.rejects(
      many(20, () => joinByHttp(link, 'Guest')),
      /8 new guests a minute/,
    );
    const guess = async () => (await postForm(guest.base + '/i', { link: '0'.repeat(32) })).status;
    await until('the limit on guesses', async () => (await guess()) === 429);

    // Each of these pages says to try again, and so has a link for that.
    const page = await openPhone(scene.tabs);
    await page.goto(link);
    await page.getByRole('link', { name: 'Try again' }).waitFor();
    await until(
      'the limit on sign-ins',
      async () => (await page.goto(`${guest.base}/oauth/sign-in?then=/pair`)).status() === 429,
    );
    assert.doesNotMatch(await page.getByRole('main').innerText(), /MAX_/);
    assert.equal(
      await page.getByRole('link', { name: 'Try again' }).getAttribute('href'),
      '/oauth/sign-in?then=/pair',
    );
    await closePhones();
  });
});
