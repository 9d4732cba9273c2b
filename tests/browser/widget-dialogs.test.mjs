// The widget beside what a page has open: dialogs, popovers, full screen, Radix and Bootstrap.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { ROOT } from '../support/command.mjs';
import { until } from '../support/wait.mjs';
import { fillWidget, inWidget, widgetText } from '../support/widget.mjs';
import { addStyle, click, focused, hurry, setState, shows, takeCalls, widgetTest } from './fake-handle.mjs';
import { connected, lesson, prompt, proposal, request } from './widget-states.mjs';

const given = { ...connected, prepare: hurry };

/** Each opens something with a field called Inner, and says whether that is still open. */
const LIBRARIES = `
  import * as Dialog from '@radix-ui/react-dialog';
  import * as Menu from '@radix-ui/react-dropdown-menu';
  import { Modal } from 'bootstrap';
  import { createRoot } from 'react-dom/client';
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const show = (content) => createRoot(add(document.body, 'div')).render(content);
  window.libraries = {
    radixDialog: () => show(
      <Dialog.Root defaultOpen><Dialog.Portal>
        <Dialog.Overlay style={{ position: 'fixed', inset: 0 }} />
        <Dialog.Content id="open" aria-describedby={undefined} style={{ position: 'fixed', top: 0, translate: '9px 9px' }}>
          <Dialog.Title>Order</Dialog.Title><input id="inner" /><Dialog.Close>Done</Dialog.Close>
        </Dialog.Content>
      </Dialog.Portal></Dialog.Root>),
    radixMenu: () => show(
      <Menu.Root defaultOpen><Menu.Trigger>Menu</Menu.Trigger><Menu.Portal>
        <Menu.Content id="open"><Menu.Item id="inner">Rename</Menu.Item></Menu.Content>
      </Menu.Portal></Menu.Root>),
    bootstrap() {
      const modal = add(document.body, 'div', { id: 'open', className: 'modal', tabIndex: -1 });
      add(add(add(modal, 'div', { className: 'modal-dialog' }), 'div', { className: 'modal-content' }), 'input', { id: 'inner' });
      new Modal(modal).show();
    },
  };`;
const { outputFiles } = await build({
  stdin: { contents: LIBRARIES, loader: 'jsx', resolveDir: ROOT },
  bundle: true,
  jsx: 'automatic',
  minify: true,
  write: false,
});

async function openWith(page, library) {
  // Radix adds a style element of its own, which this page's policy refuses.
  await page.evaluate(() => (window.fake.violations.push = () => 0));
  await page.evaluate(outputFiles[0].text);
  await page.evaluate((it) => window.libraries[it](), library);
}

/** Adds an element with a field, which is in `tag`'s own shadow root if `mode` is given. */
const add = (page, tag, properties, mode) =>
  page.evaluate(
    ([tag, properties, mode]) => {
      const parent = mode
        ? document.body.appendChild(document.createElement('div')).attachShadow({ mode })
        : document.body;
      window.opened = parent.appendChild(
        Object.assign(document.createElement(tag), { id: 'open' }, properties),
      );
      window.opened.append(Object.assign(document.createElement('input'), { id: 'inner' }));
    },
    [tag, properties, mode],
  );
const call = (page, method) => page.evaluate((it) => window.opened[it](), method);

const OPENERS = {
  'a modal dialog that closes at a click outside': (page) =>
    add(page, 'dialog', { closedBy: 'any' }).then(() => call(page, 'showModal')),
  'a modal dialog in a shadow root': (page) =>
    add(page, 'dialog', {}, 'open').then(() => call(page, 'showModal')),
  'a popover': (page) => add(page, 'div', { popover: 'auto' }).then(() => call(page, 'showPopover')),
  'an element in full screen': (page) => add(page, 'div').then(() => call(page, 'requestFullscreen')),
  "Radix's dialog": (page) => openWith(page, 'radixDialog'),
  "Radix's menu": (page) => openWith(page, 'radixMenu'),
  async "Bootstrap's modal"(page) {
    const css = await readFile(join(ROOT, 'node_modules/bootstrap/dist/css/bootstrap.min.css'), 'utf8');
    await addStyle(page, css);
    await openWith(page, 'bootstrap');
  },
};

for (const [what, open] of Object.entries(OPENERS)) {
  widgetTest(
    `works by mouse and keyboard beside ${what}, and leaves it open with the focus`,
    given,
    async (page) => {
      await open(page);
      const inner = page.locator('#inner');
      await inner.focus();
      const isUndisturbed = async () =>
        (await inner.isVisible()) && inner.evaluate((it) => it.matches(':focus'));

      await setState(page, { pendingConfirms: [prompt('c1')] });
      await click(page, 'Run it', 'Pause');
      assert.ok(await isUndisturbed());

      await setState(page, { pendingConfirms: [], proposals: [proposal(1)] });
      await fillWidget(page, 'Reason for dismissing', 'Not now');
      await click(page, 'Dismiss');
      await until('the focus to return', isUndisturbed);

      await page.keyboard.press('F8');
      assert.match(await focused(page), /proposes to run/);
      await page.keyboard.press('Escape');
      assert.doesNotMatch(await widgetText(page), /Accept and run/);
      assert.ok(await isUndisturbed());
      assert.equal(await inWidget(page, ({ host }) => host.closest('[aria-hidden], [inert]')), null);
      assert.deepEqual(await takeCalls(page), [
        ['confirm', 'c1', true],
        ['pause', true],
        ['dismissProposal', 'p1', 'Not now'],
      ]);

      await page.locator('#open').evaluate((it) => it.remove());
      await click(page, 'Pause');
      assert.deepEqual(await takeCalls(page), [['pause', true]]);
    },
  );
}

for (const what of ['a modal dialog that closes at a click outside', "Radix's dialog", "Bootstrap's modal"]) {
  widgetTest(
    `Tab alone reaches a prompt from ${what}`,
    { ...given, pendingConfirms: [prompt('c1')] },
    async (page) => {
      await OPENERS[what](page);
      await page.locator('#inner').focus();
      const reached = [];
      for (let count = 0; count < 6; count++) {
        reached.push(await focused(page));
        await page.keyboard.press('Tab');
      }
      assert.ok(reached.includes("Don't run"), reached.join());
    },
  );
}

widgetTest('follows one modal dialog over another, and comes back as each closes', given, async (page) => {
  await page.evaluate(() => {
    window.dialogs = [0, 1].map(() => document.body.appendChild(document.createElement('dialog')));
    window.dialogs.toReversed().forEach((it) => it.showModal());
  });
  for (const index of [0, 1]) {
    await click(page, 'Pause');
    await page.evaluate((it) => window.dialogs[it].close(), index);
  }
  await click(page, 'Pause');
  assert.equal((await takeCalls(page)).length, 3);
});

const isLifted = (page) => inWidget(page, (root) => root.querySelector(':modal') !== null);

const SEALED = {
  ...Object.fromEntries(
    ['canvas', 'video', 'iframe'].map((tag) => [
      `<${tag}> in full screen`,
      [(page) => add(page, tag).then(() => call(page, 'requestFullscreen')), ':fullscreen'],
    ]),
  ),
  'a dialog in a closed shadow root': [
    (page) => add(page, 'dialog', {}, 'closed').then(() => call(page, 'showModal')),
    ':modal',
  ],
};
for (const [what, [open, state]] of Object.entries(SEALED)) {
  widgetTest(`Pause and a prompt work over ${what}, which then is in use again`, given, async (page) => {
    await open(page);
    await click(page, 'Pause');
    await page.mouse.move(100, 100);
    assert.equal(await isLifted(page), false);
    await setState(page, { pendingConfirms: [prompt('c1')] });
    await click(page, 'Run it');
    assert.deepEqual(await takeCalls(page), [
      ['pause', true],
      ['confirm', 'c1', true],
    ]);
    await page.mouse.move(100, 100);
    await setState(page, { pendingConfirms: [] });
    assert.equal(await isLifted(page), false);
    assert.ok(await page.evaluate((it) => window.opened.matches(it), state));
  });
}

widgetTest('the keyboard alone reaches Pause over a dialog in a closed shadow root', given, async (page) => {
  await add(page, 'dialog', {}, 'closed').then(() => call(page, 'showModal'));
  assert.equal(await isLifted(page), false);
  await until('F8 to work', () => page.keyboard.press('F8').then(() => isLifted(page)));
  for (const key of ['Tab', 'Tab', 'Enter', 'Escape']) await page.keyboard.press(key);
  assert.deepEqual(await takeCalls(page), [['pause', true]]);
  assert.equal(await isLifted(page), false);
  assert.ok(await page.evaluate(() => window.opened.open));
});

widgetTest(
  'a request comes over the projector, and proposals do not',
  { ...lesson, prepare: hurry },
  async (page) => {
    await click(page, 'Show QR');
    await shows(page, /Scan to join/);
    assert.doesNotMatch(await widgetText(page), /Accept and run/);
    await setState(page, { pendingRequests: [request('r1')] });
    await click(page, 'Allow as observer');
    await setState(page, { pendingRequests: [] });
    await click(page, 'Close QR');
    assert.deepEqual(await takeCalls(page), [['approve', 'r1', 'observer', {}]]);
  },
);

widgetTest(
  "after a click the page's keys work, also when nothing had the focus",
  { ...lesson, prepare: hurry },
  async (page) => {
    await page.evaluate(() =>
      document.addEventListener('keydown', ({ key }) => window.fake.calls.push([key])),
    );
    for (const names of [
      ['People'],
      ['Show QR', 'Close QR'],
      ['Reason for dismissing', 'Next proposal'],
      ['Collapse'],
    ]) {
      await click(page, ...names);
      await widgetText(page);
      await page.keyboard.press('PageDown');
      assert.deepEqual(await takeCalls(page), [['PageDown']], names.join());
    }
  },
);
