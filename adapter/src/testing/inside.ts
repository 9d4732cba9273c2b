// These run in the page, on the widget's shadow root. Each is sent as text, so none may use anything outside itself.

export interface Target {
  readonly x: number;
  readonly y: number;
  /** Whether a click there would count now. */
  readonly armed: boolean;
}

/** The centre of the first visible button, field or folded line with this accessible name. */
export function locate(root: ShadowRoot, name: string): Target | null {
  const button = [...root.querySelectorAll('button, summary, input, label > span')].find(
    (it) => (it.ariaLabel ?? it.textContent) === name && it.checkVisibility(),
  );
  if (!button) return null;
  button.scrollIntoView({ block: 'nearest' });
  const box = button.getBoundingClientRect();
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  return { x, y, armed: button.ariaDisabled !== 'true' && button.contains(root.elementFromPoint(x, y)) };
}

export function shownText(root: ShadowRoot): string {
  return root.querySelector('.panel')?.parentElement?.innerText ?? '';
}

export function shownCode(root: ShadowRoot): string | null {
  return root.querySelector('.pairing .code')?.textContent || null;
}

/** Who asks in the first card that has a button with this text. */
export function requesterName(root: ShadowRoot, buttonText: string): string | undefined {
  const button = [...root.querySelectorAll('.card button')].find((it) => it.textContent === buttonText);
  return button?.closest('.card')?.querySelector('.person bdi')?.textContent;
}

/** Whether the list of people has someone of this name. */
export function isListed(root: ShadowRoot, name: string | undefined): boolean {
  return [...root.querySelectorAll('li.row .person bdi')].some((it) => it.textContent === name);
}
