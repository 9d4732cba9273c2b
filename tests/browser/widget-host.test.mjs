// The widget on someone else's page: its looks, its place, and the room that it takes.

import assert from 'node:assert/strict';
import { until } from '../support/wait.mjs';
import { armedButton, clickWidget, inWidget } from '../support/widget.mjs';
import { addStyle, boxOf, click, mount, setState, takeCalls, widgetTest } from './fake-handle.mjs';
import { busy, connected, pairing } from './widget-states.mjs';

const styleOf = (page, selector, property) =>
  inWidget(page, (root, [it, name]) => getComputedStyle(root.querySelector(it))[name], [selector, property]);

widgetTest("looks the same under the page's own rules", busy, async (page) => {
  await armedButton(page, 'Run it');
  await page.mouse.move(0, 0);
  const clip = await boxOf(page);
  const looks = () =>
    inWidget(page, (root) =>
      [...root.querySelectorAll('.surface, .surface :not(.clock)')].map((it) => {
        const { color, font, letterSpacing, textTransform, visibility, direction } = getComputedStyle(it);
        return [color, font, letterSpacing, textTransform, visibility, direction].join();
      }),
    );
  const before = await looks();
  await addStyle(
    page,
    `* { font: italic 40px/3 serif !important; color: red !important; letter-spacing: 9px !important;
         text-transform: uppercase !important; visibility: hidden !important; direction: rtl !important; }
     html { transform: scale(0.5); overflow: hidden; --width: 10px; --x: 300px; --accent: red; }
     tabwire-widget, :not(:defined), [popover], aside, button { display: none !important; opacity: 0 !important; }
     tabwire-widget::before { content: 'Allow'; }`,
  );
  assert.deepEqual([await looks(), await boxOf(page)], [before, clip]);
});

widgetTest('follows its CSS variables', { ...busy, pendingRequests: [] }, async (page) => {
  await addStyle(
    page,
    `:root { --tabwire-accent: rgb(0, 90, 0); --tabwire-on-accent: rgb(255, 255, 200); --tabwire-font: serif;
      --tabwire-radius: 2px; --tabwire-color-scheme: dark; --tabwire-right: 100px; --tabwire-bottom: 20px; }`,
  );
  const styles = [
    ['.card .primary', 'backgroundColor', 'rgb(0, 90, 0)'],
    ['.card .primary', 'color', 'rgb(255, 255, 200)'],
    ['h2', 'fontFamily', 'serif'],
    ['.queue', 'borderRadius', '2px'],
    ['.queue', 'backgroundColor', 'rgb(27, 30, 37)'],
  ];
  for (const [selector, property, value] of styles)
    assert.equal(await styleOf(page, selector, property), value);
  const { right, bottom } = await boxOf(page);
  assert.deepEqual([right, bottom].map(Math.round), [1180, 700]);
});

widgetTest(
  'is dragged by its header, stays in the window, and keeps its place',
  { pairing },
  async (page) => {
    const start = await boxOf(page);
    await page.mouse.move(start.x + 60, start.y + 20);
    await page.mouse.down();
    await page.mouse.move(160, 70, { steps: 4 });
    await page.mouse.up();
    const corner = async () => boxOf(page).then(({ x, y }) => [x, y].map(Math.round));
    assert.deepEqual(await corner(), [100, 50]);

    await mount(page, connected);
    assert.deepEqual(await corner(), [100, 50]);
    await setState(page, busy);
    await page.setViewportSize({ width: 500, height: 500 });
    const { left, top, right, bottom } = await boxOf(page);
    assert.ok(left >= 0 && top >= 0 && right <= 500 && bottom <= 500);
  },
);

widgetTest('moves by a click and by the arrow keys', { pairing }, async (page) => {
  const corners = [];
  for (let click = 0; click < 4; click++) {
    await clickWidget(page, 'Move');
    const { x, y } = await boxOf(page);
    corners.push(`${y === 12 ? 'top' : 'bottom'} ${x === 12 ? 'left' : 'right'}`);
  }
  assert.deepEqual(corners, ['bottom left', 'top left', 'top right', 'bottom right']);
  const start = await boxOf(page);
  await page.keyboard.press('F8');
  for (const key of ['Tab', 'Tab', 'ArrowLeft', 'ArrowLeft', 'ArrowUp']) await page.keyboard.press(key);
  const { x, y } = await boxOf(page);
  assert.deepEqual([start.x - x, start.y - y].map(Math.round), [48, 24]);
});

widgetTest('is styled under the CSP, and closed to the page', busy, async (page) => {
  assert.equal(await styleOf(page, '.dock', 'display'), 'flex');
  assert.equal(await page.evaluate(() => document.querySelector('tabwire-widget').shadowRoot), null);
  await assert.rejects(
    page.evaluate(() => (document.body.innerHTML = 'text')),
    /TrustedHTML/,
  );
  await until('the report', () => page.evaluate(() => window.fake.violations.pop()));
});

widgetTest('tells the page how much room it takes', connected, async (page) => {
  await page.evaluate(() =>
    document.addEventListener('tabwire:layout', ({ detail }) => (window.box = detail.toJSON())),
  );
  const insets = () =>
    inWidget(page, () => {
      const style = getComputedStyle(document.documentElement);
      return ['top', 'right', 'bottom', 'left']
        .map((side) => style.getPropertyValue(`--tabwire-inset-${side}`))
        .join();
    });
  await click(page, 'People');
  assert.equal(await insets(), '0px,372px,472px,0px');
  assert.deepEqual(await page.evaluate(() => window.box), await boxOf(page));
  await click(page, 'Move', 'Move');
  assert.equal(await insets(), '472px,0px,0px,372px');
  await mount(page, { ui: { start: 'hidden' } });
  assert.equal(await insets(), '0px,0px,0px,0px');
});

widgetTest('can be removed just after a click', connected, async (page) => {
  await page.evaluate(() => {
    window.timers = [];
    window.setTimeout = (run, _ms, ...rest) => window.timers.push(() => run(...rest));
  });
  await click(page, 'Pause');
  await page.evaluate(() => {
    window.fake.unmount();
    for (const run of window.timers) run();
  });
  assert.equal(await page.locator('tabwire-widget').count(), 0);
});

widgetTest('outlives a replaced body', busy, async (page) => {
  await page.evaluate(() => (document.body = document.createElement('body')));
  await click(page, 'Allow as driver');
  assert.deepEqual(await takeCalls(page), [['approve', 'r1', 'driver', {}]]);
});

for (const [what, given] of Object.entries({
  widget: { pairing },
  launcher: { link: 'idle', ui: { start: 'launcher' } },
})) {
  widgetTest(`the ${what} comes back by itself when the page removes it or moves it`, given, async (page) => {
    const changes = [
      () => document.querySelector('tabwire-widget').remove(),
      () => document.documentElement.replaceWith(document.createElement('html')),
      () => document.documentElement.append(document.querySelector('tabwire-widget')),
    ];
    for (const change of changes) {
      await page.evaluate(change);
      await until('the widget', () =>
        inWidget(page, (root) => root.querySelector('aside').checkVisibility()),
      );
    }
  });
}
