// Shares the keyboard with the page: the widget never takes it unasked, never loses it, and gives it back.

import type { Context } from '../context';
import type { Mount } from '../mount';
import { SHORTCUT } from '../shortcut';

/** Returns a function that runs a draw, and then puts the focus where it belongs. */
export function manageKeyboard(
  ui: Context,
  { root }: Mount,
  signal: AbortSignal,
): (draw: () => void) => void {
  const { host } = root;
  /** What had the focus on the page. */
  let lender: HTMLElement | undefined;
  /** What had the focus before a question or the projector. */
  let opener: HTMLElement | undefined;
  let wasClicked = false;

  function focus(target: HTMLElement | null | undefined): boolean {
    if (!target?.checkVisibility() || target.closest('[inert]')) return false;
    target.focus({ preventScroll: true });
    return root.activeElement === target;
  }

  /** None of these grants. */
  const focusFirst = (...selectors: string[]): boolean =>
    selectors.some((it) => focus(root.querySelector<HTMLElement>(it)));
  const focusDock = (): boolean => focusFirst('.question', '.open', '.dock', '.launcher');
  const enter = (): boolean => focusFirst('.queue') || focusDock();

  function giveBack(): void {
    lender?.focus({ preventScroll: true });
    (root.activeElement as HTMLElement | null)?.blur();
  }

  /** The focused control has gone. Its neighbour must not inherit the focus, since that might grant. */
  function replace(wasInQueue: boolean): void {
    if (wasInQueue ? focusFirst('.queue') : focus(opener)) return;
    if ((wasInQueue && lender?.isConnected) || !focusDock()) giveBack();
  }

  // A dialog's focus trap would pull the focus straight back, and a menu would close.
  function hideFocusChange(event: FocusEvent): void {
    const [from] = event.composedPath();
    const isEntering = event.type === 'focusout' && event.relatedTarget === host;
    if (isEntering) lender = from as HTMLElement;
    else if (from !== host) lender = undefined;
    if (isEntering || from === host) event.stopImmediatePropagation();
  }

  // It must not also close the page's dialog, whose listener may come before the widget's own.
  function onEscape(event: KeyboardEvent): void {
    if (event.key !== 'Escape' || event.isComposing || !root.activeElement) return;
    if (root.activeElement.matches('.open, .launcher, .lifted [data-dock=pill], .lifted [data-dock=pill] *'))
      return;
    event.preventDefault();
    event.stopImmediatePropagation();
    ui.layout.back(root.activeElement.closest('.queue') !== null);
    ui.redraw();
  }

  function onPageKey(event: KeyboardEvent): void {
    if (event.key === SHORTCUT && !event.defaultPrevented && ui.layout.dock !== 'none') enter();
    if (event.key !== 'Tab' || event.shiftKey || !event.defaultPrevented) return;
    // A trap that has wrapped from its last control to its first cannot see the widget's.
    const [from, to] = [event.target as Node, document.activeElement];
    const hasWrapped = to && to.compareDocumentPosition(from) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (hasWrapped && host.parentElement?.matches('[role]') && host.parentElement.contains(from)) enter();
  }

  for (const type of ['focusin', 'focusout'] as const)
    window.addEventListener(type, hideFocusChange, { capture: true, signal });
  window.addEventListener('keydown', onEscape, { capture: true, signal });
  window.addEventListener('keydown', onPageKey, { signal });
  // A move within one of the page's shadow roots never reaches the window.
  root.addEventListener('focusin', (event) => {
    const from = (event as FocusEvent).relatedTarget as HTMLElement | null;
    if (from && !root.contains(from)) lender = from;
  });
  root.addEventListener('click', (event) => {
    wasClicked = (event as MouseEvent).detail > 0 && (event.target as Element).closest('button') !== null;
  });

  return (draw) => {
    const focused = root.activeElement as HTMLElement | null;
    const wasInQueue = focused?.matches('.queue, .queue *') ?? false;
    const shouldGiveBack = wasClicked;
    wasClicked = false;
    draw();
    if (!focused) return;
    if (root.querySelector('.question, .projector')) opener ??= focused;
    if (root.activeElement?.matches('dialog > *')) return;
    if (shouldGiveBack) giveBack();
    else if (!focus(focused)) replace(wasInQueue);
    if (!root.querySelector('.question, .projector')) opener = undefined;
  };
}
