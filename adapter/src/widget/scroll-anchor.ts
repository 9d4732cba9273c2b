// Keeps what the operator points at, or types in, where it is while the room changes around it.

/** What the operator is busy with in `panel`, if anything. */
export function elementInUse(panel: HTMLElement): Element | undefined {
  return ['button:hover', ':focus-visible', 'section:hover', '.card:hover']
    .map((selector) => panel.querySelector(selector))
    .find((found) => found !== null);
}

/** Runs `change`, and undoes any move of `anchor`: by scrolling `body`, or else by keeping `panel` as tall. */
export function keepInPosition(
  anchor: Element,
  panel: HTMLElement,
  body: HTMLElement,
  change: () => void,
): void {
  const { top } = anchor.getBoundingClientRect();
  const { height } = panel.getBoundingClientRect();
  const drift = (): number => (anchor.getClientRects().length ? anchor.getBoundingClientRect().top - top : 0);
  const settle = (): boolean => {
    // Even a scroll by nothing would stop one that the operator has under way.
    if (body.contains(anchor) && Math.abs(drift()) >= 0.5) body.scrollTop += drift();
    return Math.abs(drift()) < 1;
  };
  change();
  if (settle()) return;
  panel.style.height = `${height}px`;
  settle();
}
