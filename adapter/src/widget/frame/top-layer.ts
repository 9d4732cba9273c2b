// Keeps the widget in sight and in reach, whatever the page has open.
//
// A modal dialog and an element in full screen make all else inert. A popover, and a library's dialog, close at
// a click outside. So the widget lives inside whichever of these is on top.

import type { Mount } from '../mount';

const MODAL = ':modal, :fullscreen';
const DIALOG = '[aria-modal=true], [role=dialog], [role=alertdialog]';
/** These do not draw their children. */
const CHILDLESS = 'video, audio, canvas, iframe, img, object, embed, svg, textarea';

export class TopLayer {
  readonly #mount: Mount;
  /** The widget's own modal dialog, for when the page's cannot be entered. */
  readonly #dialog = document.createElement('dialog');

  /** What the page has on top. A search takes long in a large document, so it is kept until the page changes. */
  #topmost?: { readonly element: Element | undefined };

  constructor(mount: Mount, redraw: () => void, signal: AbortSignal) {
    const changed = (): void => {
      this.#topmost = undefined;
      redraw();
    };
    this.#mount = mount;
    this.#dialog.className = 'lifted';
    this.#dialog.ariaLabel = mount.layer.ariaLabel;
    mount.theme.append(this.#dialog);
    for (const type of ['focusin', 'beforetoggle', 'fullscreenchange'])
      document.addEventListener(type, changed, { capture: true, signal });
    const dialogs = new MutationObserver(changed);
    dialogs.observe(document, { subtree: true, attributeFilter: ['open', 'aria-modal'] });
    // It loses its size when what it lives in is hidden or removed.
    new ResizeObserver(changed).observe(mount.layer);
    signal.addEventListener('abort', () => dialogs.disconnect());
  }

  /** Before a draw. A launcher is no more than a part of the page, so it stays behind the page's dialogs. */
  settle(isResting: boolean): void {
    const { root, layer } = this.#mount;
    if (!root.host.isConnected) this.#topmost = undefined;
    const top = isResting ? undefined : (this.#topmost ??= { element: topmost() }).element;
    const home = top ?? document.documentElement;
    if (root.host.parentNode !== home) home.append(root.host);
    layer.togglePopover(true);
  }

  /** After a draw: comes above what has opened since. Only an urgent question may interrupt the page for that. */
  surface(isUrgent: boolean, hasOverlay: boolean): void {
    const { theme, layer } = this.#mount;
    if (!isUrgent && layer.parentNode !== theme) {
      this.#dialog.close();
      theme.prepend(layer);
      layer.togglePopover(true);
    }
    if (this.#isInReach() || (hasOverlay && !isUrgent)) return;
    layer.togglePopover(false);
    layer.togglePopover(true);
    if (!isUrgent || this.#isInReach()) return;
    this.#dialog.close();
    this.#dialog.append(layer);
    this.#dialog.showModal();
    layer.togglePopover(true);
    layer.querySelector<HTMLElement>('.queue')?.focus();
  }

  #isInReach(): boolean {
    const { root, layer } = this.#mount;
    const part = layer.querySelector('.queue, .dock');
    if (!part) return true;
    const { x, y, width, height } = part.getBoundingClientRect();
    const onTop = root.elementFromPoint(x + width / 2, y + height / 2);
    // There is nothing at a point outside of the window, and only the root during a view transition.
    return !onTop || layer.contains(onTop) || onTop.matches('.cover, :root');
  }
}

function topmost(): Element | undefined {
  const all = (selector: string): HTMLElement[] => [...document.querySelectorAll<HTMLElement>(selector)];
  const focused = innermost((scope) => scope.activeElement);
  // A modal dialog's backdrop counts as the dialog.
  const inCorner = innermost((scope) => scope.elementFromPoint(0, 0));
  const candidates = [
    all(':popover-open').findLast(({ popover }) => popover === 'auto'),
    around(focused, DIALOG),
    around(inCorner, MODAL),
    around(focused, MODAL),
    all(MODAL).at(-1),
  ];
  return candidates.find((it) => it?.checkVisibility() && !it.matches(CHILDLESS) && !it.shadowRoot);
}

/** Follows `pick` into open shadow roots, where a design system keeps its dialogs. */
function innermost(
  pick: (scope: DocumentOrShadowRoot) => Element | null,
  scope: DocumentOrShadowRoot = document,
): Element | null {
  const found = pick(scope);
  // A tool for testing may have forced the widget's own root open.
  const inner = found?.localName === 'tabwire-widget' ? null : found?.shadowRoot;
  return (inner && inner !== scope ? innermost(pick, inner) : null) ?? found;
}

/** As `closest`, but through slots and shadow roots. */
function around(start: Element | null | undefined, selector: string): Element | undefined {
  if (!start || start.matches(selector)) return start ?? undefined;
  const parent = start.assignedSlot ?? start.parentNode;
  return around(
    parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null,
    selector,
  );
}
