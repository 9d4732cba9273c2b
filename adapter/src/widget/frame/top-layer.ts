// Moves the widget into what the page has open.
//
// A modal dialog and an element in full screen make all else inert. A popover, and a library's dialog, close at
// a click outside. So the widget lives inside whichever of these is on top.

import type { Mount } from '../mount';

const MODAL = ':modal, :fullscreen';
const DIALOG = '[aria-modal=true], [role=dialog], [role=alertdialog]';
/** These do not draw their children. */
const CHILDLESS = 'video, audio, canvas, iframe, img, object, embed, svg, textarea';

/**
 * Returns a function to call before each draw. A resting widget, the launcher, is no more than a part of the page,
 * so it stays behind the page's dialogs.
 */
export function followTopLayer(
  { root: { host }, layer }: Mount,
  redraw: () => void,
  signal: AbortSignal,
): (isResting: boolean) => void {
  /** A search takes long in a large document, so its result is kept until the page changes. */
  let found: Element | undefined;

  function changed(): void {
    found = undefined;
    redraw();
  }

  for (const type of ['focusin', 'beforetoggle', 'fullscreenchange'])
    document.addEventListener(type, changed, { capture: true, signal });
  const dialogs = new MutationObserver(changed);
  dialogs.observe(document, { subtree: true, attributeFilter: ['open', 'aria-modal'] });
  // It loses its size when what it lives in is hidden or removed.
  new ResizeObserver(changed).observe(layer);
  signal.addEventListener('abort', () => dialogs.disconnect());

  return (isResting) => {
    const page = document.documentElement;
    if (!host.isConnected || !found?.isConnected) found = undefined;
    const home = isResting ? page : (found ??= topmost() ?? page);
    if (host.parentNode !== home) home.append(host);
    layer.togglePopover(true);
  };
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
