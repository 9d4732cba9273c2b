// Every screen passes axe and fits its window: in light and dark, on a phone, in each language, and right to left.

import assert from 'node:assert/strict';
import { assertAccessible } from '../support/accessibility.mjs';
import { until } from '../support/wait.mjs';
import { armedButton, fillWidget, inWidget, widgetText } from '../support/widget.mjs';
import { boxOf, click, hurry, mount, setState, shows, widgetTest } from './fake-handle.mjs';
import { busy, connected, lesson, notice, request, SCREENS, user } from './widget-states.mjs';

const PHONE = { viewport: { width: 320, height: 568 }, hasTouch: true };
const setLanguage = (page, lang, dir = '') =>
  page.evaluate((it) => void Object.assign(document.documentElement, it), { lang, dir });

// axe cannot look into a closed shadow root, and judges contrast only within the body. The widget moves into a dialog.
function letAxeIn() {
  document.body.role = 'dialog';
  document.querySelector('input').focus();
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function () {
    return attachShadow.call(this, { mode: 'open' });
  };
}

/** What leaves the window, and controls whose text leaves them or breaks within a word. */
function misfits(root) {
  const breaksAWord = ({ firstChild: text }) =>
    text instanceof Text &&
    [...text.data.matchAll(/[a-zà-ÿ]+/gi)].some(({ 0: word, index }) => {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      return range.getClientRects().length > 1;
    });
  return [...root.querySelectorAll('.surface, .surface *, .launcher, .projector *')]
    .filter((it) => {
      const { left, right } = it.getBoundingClientRect();
      const spills = it.matches('button, .footer, .tabs') && it.scrollWidth > it.clientWidth + 1;
      const isOutside = (left < 0 || right > innerWidth) && !it.closest('.clipped, .announcer');
      return (
        it.checkVisibility() &&
        (isOutside || spills || (it.matches('button, h3, label > span') && breaksAWord(it)))
      );
    })
    .map((it) => it.textContent);
}

async function show(page, [state, ...path]) {
  await page.evaluate(() => sessionStorage.clear());
  await mount(page, { hasPageToken: true, ...state, prepare: `(${hurry})(); (${letAxeIn})()` });
  for (const name of path) {
    const { x, y } = await armedButton(page, name);
    await page.mouse.click(x, y);
  }
  await page.mouse.move(0, 0);
  await shows(page, /^(?![^]*Loading)/);
}

widgetTest(
  'every screen passes axe, light and wide, and dark on a phone, where it fits in every language',
  { context: PHONE },
  async (page) => {
    let texts = 0;
    const found = [];
    const measure = async (page, where) =>
      found.push(...(await inWidget(page, misfits)).map((it) => `${where}: ${it}`));
    for (const [name, screen] of Object.entries(SCREENS)) {
      await page.setViewportSize({ width: 1280, height: 720 });
      await page.emulateMedia({ colorScheme: 'light' });
      await show(page, screen);
      texts += await assertAccessible(page, 'tabwire-widget');
      await page.setViewportSize(PHONE.viewport);
      await page.emulateMedia({ colorScheme: 'dark' });
      await measure(page, name);
      await assertAccessible(page, 'tabwire-widget');
      for (const [lang, dir] of [['de'], ['ja'], ['fr'], ['es'], ['en', 'rtl']]) {
        await setLanguage(page, lang, dir);
        await until(lang, () => inWidget(page, (root, it) => root.firstChild.lang === it, lang));
        await measure(page, `${name} in ${lang}`);
      }
    }
    assert.deepEqual(found, []);
    assert.ok(texts > 150, `axe judged the contrast of ${texts} texts`);
  },
);

widgetTest(
  'on a phone the panel is a sheet over half of the window, and the page stays in use',
  { ...connected, context: PHONE },
  async (page) => {
    await click(page, 'People');
    const { x, width, bottom, height } = await boxOf(page);
    assert.deepEqual([x, width, bottom, height], [0, 320, 568, 284]);
    await page.getByLabel('Page field').tap();
    await page.keyboard.type('still here');
    assert.equal(await page.getByLabel('Page field').inputValue(), 'still here');
    assert.match(await widgetText(page), /Make observer/);
  },
);

widgetTest(
  "follows the page's language as it changes, and keeps what was typed",
  { ...lesson, ...notice('may_not_drive', 'member-c') },
  async (page) => {
    await fillWidget(page, 'Reason for dismissing', 'Später');
    for (const [lang, pattern] of [
      ['de-AT', /member-c darf diese Seite nicht steuern[^]*Annehmen/],
      ['ES', /Aceptar y ejecutar/],
      ['fr_CA', /Accepter et exécuter/],
      ['ja', /承認して実行/],
      ['pl', /Accept and run/],
      ['de', /Verwerfen/],
      ['not a tag', /Accept and run/],
    ]) {
      await setLanguage(page, lang);
      await shows(page, pattern);
    }
    assert.deepEqual(await inWidget(page, (root) => [root.firstChild.lang, root.activeElement.value]), [
      'en',
      'Später',
    ]);
  },
);

widgetTest(
  'the idle launcher follows the language too',
  { link: 'idle', ui: { start: 'launcher' } },
  async (page) => {
    await setLanguage(page, 'de', 'rtl');
    assert.equal(await widgetText(page), 'Assistent verbinden');
    assert.equal((await boxOf(page)).left, 12);
  },
);

widgetTest('right to left it is mirrored, and a name cannot reorder a sentence', busy, async (page) => {
  await setLanguage(page, 'ar', 'rtl');
  await setState(page, { pendingRequests: [request('r2', { user: user('عضو') })], pendingConfirms: [] });
  assert.equal((await boxOf(page)).left, 12);
  assert.ok((await boxOf(page, '.pause')).x < (await boxOf(page, '.mark')).x);
  assert.equal(
    await inWidget(page, (root) => root.querySelector('.queue').ariaLabel),
    '\u2068عضو\u2069 asks to use this page.',
  );
});

widgetTest("the page's own strings come first, and an unknown key gets a warning", {}, async (page) => {
  const warnings = [];
  page.on('console', (message) => warnings.push(message.text()));
  const strings = {
    allowDriver: 'Yes, <b>go</b>',
    connectedMany: '{count} helpers {other}',
    forget: 'Drop',
    alowDriver: '',
    toString: '',
  };
  await mount(page, { ...busy, ui: { strings }, prepare: () => (document.documentElement.lang = 'de') });
  await shows(page, /Yes, <b>go<\/b>\s+Zusehen erlauben[^]*2 helpers \{other}/);
  await until('the warnings', () => warnings.length === 2);
  assert.deepEqual(
    warnings,
    ['alowDriver', 'toString'].map((key) => `Tabwire: ui.strings has an unknown key: ${key}`),
  );
});
