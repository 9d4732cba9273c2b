// A button that grants access is armed only once it has been visible and still for a moment, so that
// a click meant for something else cannot land on it.

const STILL_MS = 500;

interface Watch {
  /** Where the button was last seen, or null if it was out of sight. */
  readonly position: string | null;
  readonly since: number;
  readonly timer?: number;
}

const watches = new WeakMap<Element, Watch>();

/** Says whether `button` grants. One that starts to grant starts disarmed. */
export function setGranting(button: Element, granting: boolean): void {
  if (granting === watches.has(button)) return;
  clearTimeout(watches.get(button)?.timer);
  if (granting) watches.set(button, { position: null, since: Infinity });
  else watches.delete(button);
  button.ariaDisabled = granting ? 'true' : null;
}

/** Whether a press that began at `pressedAt` may act. It looks again, as not every move has an event. */
export function acceptsPress(button: Element, trusted: boolean, pressedAt: number): boolean {
  observe(button);
  const watch = watches.get(button);
  return !watch || (trusted && pressedAt - watch.since >= STILL_MS);
}

/** Call this whenever a button under `root` may have moved, appeared or gone out of sight. */
export function observeButtons(root: ParentNode): void {
  root.querySelectorAll('button').forEach(observe);
}

function observe(button: Element): void {
  const watch = watches.get(button);
  if (!watch) return;
  const position = positionOf(button);
  if (position === watch.position) return;
  clearTimeout(watch.timer);
  button.ariaDisabled = 'true';
  if (position === null) {
    watches.set(button, { position, since: Infinity });
    return;
  }
  const since = performance.now();
  const timer = setTimeout(() => {
    button.ariaDisabled = 'false';
    observe(button);
  }, STILL_MS);
  watches.set(button, { position, since, timer });
}

function positionOf(button: Element): string | null {
  const root = button.getRootNode();
  if (document.visibilityState !== 'visible' || !(root instanceof ShadowRoot)) return null;
  // Most are folded away, and measuring one of those would lay out its whole section.
  if (!button.checkVisibility()) return null;
  const { x, y, width, height } = button.getBoundingClientRect();
  const onTop = root.elementFromPoint(x + width / 2, y + height / 2) === button;
  return onTop ? [x, y, width, height].map(Math.round).join() : null;
}
