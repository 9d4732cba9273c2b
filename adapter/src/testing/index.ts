// Works the widget from Playwright as a person would. Its shadow root is closed, so this needs Chromium's DevTools protocol.

import type { CDPSession, Page } from 'playwright-core';
import type { Role } from '../types.js';
import { asksFirst, connectedCount, findHost, locate, shownCode, shownText } from './inside.js';

const TIMEOUT_MS = 20_000;
const POLL_MS = 20;

const connections = new WeakMap<Page, Promise<CDPSession>>();

/**
 * Gives the widget's code to `redeem`, which calls `pair_page` with it, and allows the request with a
 * trusted click. Resolves to what `redeem` does.
 */
export async function pairThroughWidget<T>(
  page: Page,
  redeem: (code: string) => Promise<T>,
  role: Role = 'driver',
): Promise<T> {
  const name = `Allow as ${role}`;
  const redeemed = redeem(await pairingCode(page));
  // A refusal, or a page that approves by itself, answers with no click.
  let isAnswered = false;
  const answered = (): boolean => (isAnswered = true);
  redeemed.then(answered, answered);
  const isAsking = await until(page, 'Nobody asked to attach', async () =>
    isAnswered ? false : (await inWidget(page, locate, name)) && true,
  );
  if (!isAsking) return redeemed;
  const before = await inWidget(page, connectedCount);
  await clickWidget(page, name);
  const result = await redeemed;
  // The client's answer can overtake the tab's roster. The relay may also have refused, so giving up is no error.
  const listed = async (): Promise<true | null> =>
    (await inWidget(page, connectedCount)) === before ? null : true;
  await until(page, 'They never appeared', listed).catch(() => false);
  return result;
}

/** Waits until the widget shows a pairing code, and opens it for that if it must. */
export function pairingCode(page: Page): Promise<string> {
  return until(page, 'No pairing code appeared', async () => {
    const code = await inWidget(page, shownCode);
    if (!code) await inWidget(page, locate, 'Copy code');
    return code;
  });
}

/**
 * Waits until the first button with this accessible name is armed, then clicks it with the mouse. It opens the view
 * that has the button, and says yes if the button asks first. A button's English name works in any language.
 */
export async function clickWidget(page: Page, name: string): Promise<void> {
  const centre = await armedButton(page, name);
  const asks = await inWidget(page, asksFirst, centre);
  await page.mouse.click(centre.x, centre.y);
  if (asks) await clickWidget(page, name);
}

/** Puts the mouse on the first button with this accessible name, and returns its centre once it is armed. */
export function armedButton(page: Page, name: string): Promise<{ x: number; y: number }> {
  let previous: { x: number; y: number } | null | undefined;
  return until(page, `The button "${name}" never appeared, or never became armed`, async () => {
    const button = await inWidget(page, locate, name);
    if (button?.armed && button.x === previous?.x && button.y === previous.y) return button;
    if (button) await page.mouse.move(button.x, button.y);
    previous = button;
    return null;
  });
}

/** The text that the widget shows, or '' when there is no widget. */
export async function widgetText(page: Page): Promise<string> {
  return (await inWidget(page, shownText)) ?? '';
}

/** Runs `script(shadowRoot, argument)` in the page, after any pending draw. Undefined without a widget. */
export async function inWidget<T, Argument = undefined>(
  page: Page,
  script: (root: ShadowRoot, argument: Argument) => T,
  argument?: Argument,
): Promise<Awaited<T> | undefined> {
  const connection = connections.get(page) ?? page.context().newCDPSession(page);
  connections.set(page, connection);
  const cdp = await connection;
  const { result: host } = await cdp.send('Runtime.evaluate', {
    expression: `new Promise((drawn) => (document.hidden ? drawn() : requestAnimationFrame(drawn)))
      .then(() => (${String(findHost)})(document))`,
    awaitPromise: true,
  });
  if (!host.objectId) return undefined;
  const { node } = await cdp.send('DOM.describeNode', { objectId: host.objectId, pierce: true });
  const { object: root } = await cdp.send('DOM.resolveNode', {
    backendNodeId: node.shadowRoots?.[0]?.backendNodeId,
  });
  const { result, exceptionDetails } = await cdp.send('Runtime.callFunctionOn', {
    objectId: root.objectId,
    functionDeclaration: String(script),
    arguments: [{ objectId: root.objectId }, { value: argument }],
    awaitPromise: true,
    returnByValue: true,
  });
  if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
  return result.value as Awaited<T>;
}

async function until<T>(page: Page, problem: string, look: () => Promise<T | null | undefined>): Promise<T> {
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline;) {
    const found = await look();
    if (found !== null && found !== undefined) return found;
    await new Promise((done) => setTimeout(done, POLL_MS));
  }
  throw new Error(`${problem}. The widget shows:\n${await widgetText(page)}`);
}
