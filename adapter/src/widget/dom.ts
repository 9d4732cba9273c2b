// Builds and updates elements without parsing markup, so text stays text and Trusted Types has no objection.

/** A piece of the widget that is built once and then updated in place, which keeps focus and selection. */
export interface View<T> {
  readonly node: HTMLElement;
  update(value: T): void;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Rewriting equal text would drop a selection and make a screen reader repeat it. */
export function setText(node: Node, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}

/** Fills `node` with one view for each item, and keeps that view for as long as the item's key is listed. */
export function keyedList<T>(
  node: HTMLElement,
  keyOf: (item: T) => string,
  create: (item: T) => View<T>,
): View<readonly T[]> {
  const views = new Map<string, View<T>>();
  return {
    node,
    update(items) {
      const listed = new Map(items.map((item) => [keyOf(item), item]));
      for (const [key, view] of views) {
        if (listed.has(key)) continue;
        view.node.remove();
        views.delete(key);
      }
      let next = node.firstChild;
      for (const [key, item] of listed) {
        const view = views.get(key) ?? create(item);
        views.set(key, view);
        if (view.node === next) next = next.nextSibling;
        else node.insertBefore(view.node, next);
        view.update(item);
      }
    },
  };
}
