// Tells the page how much room the widget takes.

import { cornerOf, windowSize } from './position';

declare global {
  interface DocumentEventMap {
    'tabwire:layout': CustomEvent<DOMRect>;
  }
}

/** Returns a function to call after each draw. */
export function spaceReporter(layer: HTMLElement, signal: AbortSignal): () => void {
  // A style attribute on the root would be at odds with a framework that renders it.
  const sheet = new CSSStyleSheet();
  let reported = '';

  function report(): void {
    const box = layer.offsetHeight > 0 ? layer.getBoundingClientRect() : new DOMRect();
    const { left, top } = cornerOf(layer);
    const [width, height] = windowSize();
    const insets = {
      top: top && box.bottom,
      right: !left && width - box.left,
      bottom: !top && height - box.top,
      left: left && box.right,
    };
    const variables = Object.entries(insets)
      .map(([side, inset]) => `--tabwire-inset-${side}:${box.height > 0 ? Math.round(Number(inset)) : 0}px`)
      .join(';');
    if (!document.adoptedStyleSheets.includes(sheet)) document.adoptedStyleSheets.push(sheet);
    const current = variables + JSON.stringify(box);
    if (current === reported) return;
    reported = current;
    sheet.replaceSync(`:root{${variables}}`);
    document.dispatchEvent(new CustomEvent('tabwire:layout', { detail: box }));
  }

  signal.addEventListener('abort', () => {
    report();
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((it) => it !== sheet);
  });
  return report;
}
