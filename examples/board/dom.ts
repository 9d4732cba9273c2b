/** An element of index.html. */
export function element<T extends Element>(selector: string, type: new () => T): T {
  const found = document.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`index.html lacks ${selector}`);
  return found;
}

/** Leaves equal text alone, which keeps a selection in it and spares screen readers a repeat. */
export function setText(node: Node, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}
