export const TOOL_FORM = 'form[toolname]';

/** `root`, and the open shadow roots within it. */
export function rootsIn(root: ParentNode): ParentNode[] {
  const roots = [root];
  for (const { shadowRoot } of root.querySelectorAll('*')) if (shadowRoot) roots.push(...rootsIn(shadowRoot));
  return roots;
}

export function toolFormsIn(roots: readonly ParentNode[]): HTMLFormElement[] {
  return roots.flatMap((root) => [...root.querySelectorAll<HTMLFormElement>(TOOL_FORM)]);
}

/** Where a listener hears the form's events before the page's own do. A submit event stays within a shadow root. */
export function firstToHear(form: HTMLFormElement): EventTarget {
  const root = form.getRootNode();
  return (root as Partial<Document>).defaultView ?? root;
}
