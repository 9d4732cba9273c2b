// Decides which presses count, so that a click meant for one thing never does another.
//
// An armed button takes only a real press that began after the button had been visible and still for a moment.
// And whatever a press brings under the pointer, in the widget or on the page, is covered for that moment.

import type { Mount } from '../mount';

const MOMENT_MS = 500;

interface Watch {
  /** Where the button was and what it said, or null if it was out of sight. */
  readonly seen: string | null;
  readonly since: number;
  readonly timer?: number;
}

interface Press {
  readonly button: Element | null;
  readonly at: number;
}

/** Returns a function to call whenever a button may have moved, appeared or gone out of sight. */
export function guardPresses({ root, theme }: Mount): () => void {
  const watches = new WeakMap<Element, Watch>();
  const cover = theme.appendChild(document.createElement('div'));
  let coverTimer: number | undefined;
  let begun: Press | undefined;
  let accepted: Press | undefined;

  function sight(button: HTMLElement): string | null {
    if (document.visibilityState !== 'visible') return null;
    const { x, y, width, height } = button.getBoundingClientRect();
    const onTop = root.elementsFromPoint(x + width / 2, y + height / 2).find((it) => it !== cover);
    if (onTop !== button) return null;
    return [[x, y, width, height].map(Math.round), button.textContent, button.ariaDescription].join();
  }

  function observe(button: HTMLElement): void {
    const watch = watches.get(button);
    const seen = button.dataset.press === 'armed' ? sight(button) : undefined;
    if (seen === watch?.seen) return;
    clearTimeout(watch?.timer);
    button.ariaDisabled = seen === undefined ? null : 'true';
    if (seen === undefined) watches.delete(button);
    else if (seen === null) watches.set(button, { seen, since: Infinity });
    else watches.set(button, { seen, since: performance.now(), timer: setTimeout(arm, MOMENT_MS, button) });
  }

  function arm(button: HTMLElement): void {
    button.ariaDisabled = 'false';
    observe(button);
  }

  function accepts(button: HTMLElement, click: MouseEvent): boolean {
    const at = begun?.button === button ? begun.at : click.timeStamp;
    const isKeyAgain = click.detail === 0 && accepted?.button === button && at - accepted.at < MOMENT_MS;
    if (click.isTrusted && (click.detail > 1 || isKeyAgain)) return false;
    // It looks again, as not every move has an event.
    observe(button);
    const watch = watches.get(button);
    return !watch || (click.isTrusted && at - watch.since >= MOMENT_MS);
  }

  function coverPointer({ clientX, clientY }: MouseEvent): void {
    cover.style.translate = `${clientX}px ${clientY}px`;
    cover.togglePopover(false);
    cover.togglePopover(true);
    clearTimeout(coverTimer);
    coverTimer = setTimeout(() => cover.isConnected && cover.togglePopover(false), MOMENT_MS);
  }

  function onClick(click: MouseEvent): void {
    const button = buttonOf(click);
    if (!button || button.dataset.press === 'repeats') return;
    if (!accepts(button, click)) click.stopPropagation();
    else if (click.isTrusted) {
      accepted = { button, at: click.timeStamp };
      if (click.detail > 0) coverPointer(click);
    }
    begun = undefined;
  }

  // A press counts from its start: one that began before the button was armed was not aimed at it.
  function onPress(event: Event): void {
    const { repeat, key } = event as Partial<KeyboardEvent>;
    if (!repeat) begun = { button: buttonOf(event), at: event.timeStamp };
    else if (key === 'Enter') event.preventDefault();
  }

  const observeAll = (): void => root.querySelectorAll('button').forEach(observe);
  cover.popover = 'manual';
  cover.className = 'cover';
  theme.addEventListener('click', onClick, true);
  for (const type of ['pointerdown', 'keydown']) theme.addEventListener(type, onPress, true);
  theme.addEventListener('pointermove', observeAll);
  return observeAll;
}

function buttonOf({ target }: Event): HTMLElement | null {
  return (target as Element).closest('button');
}
