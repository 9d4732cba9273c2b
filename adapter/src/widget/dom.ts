// Describes elements, and updates the DOM in place to match, which keeps focus, selection and scroll positions.
// No markup is parsed, so text stays text and Trusted Types has no objection.

/** Attributes, and handlers such as `onclick`. An attribute that is `undefined` is left out. */
export interface Props {
  /** Tells siblings apart. An element is never reused for another key. */
  readonly key?: string;
  /** What a field holds. */
  readonly value?: string;
  /** Runs once all is drawn, for what attributes cannot do. */
  readonly drawn?: (node: never) => void;
  readonly [name: string]: string | number | boolean | undefined | ((event: never) => unknown);
}

interface Tag {
  /** Its name and its classes, such as `p.muted`. */
  readonly selector: string;
  readonly props: Props;
  readonly children: Content;
}

/** What is false or missing draws nothing, and keeps its siblings' identities. */
export type Content = Tag | string | false | null | undefined | readonly Content[];
export type View = () => Content;

export function h(selector: string, props: Props = {}, ...children: Content[]): Content {
  return { selector, props, children };
}

interface Drawn {
  readonly node: ChildNode;
  readonly content: Tag | string;
}

const drawnIn = new WeakMap<Node, Map<string, Drawn>>();

/** Draws `content` at the start of `parent`, in place of what was drawn there before. */
export function render(parent: Element, content: Content): void {
  const hooks: (() => void)[] = [];
  updateChildren(parent, content, hooks);
  for (const hook of hooks) hook();
}

function updateChildren(parent: Element, children: Content, hooks: (() => void)[]): void {
  const wanted = new Map(identify(children, ''));
  const before = drawnIn.get(parent);
  const after = new Map<string, Drawn>();
  for (const [id, { node }] of before ?? []) if (!wanted.has(id)) node.remove();
  let next = parent.firstChild;
  for (const [id, content] of wanted) {
    const old = before?.get(id);
    const node = old?.node ?? create(content);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    after.set(id, { node, content });
    if (content === old?.content) continue;
    if (typeof content === 'string') node.textContent = content;
    else updateElement(node as Element, content, (old?.content as Tag | undefined)?.props ?? {}, hooks);
  }
  drawnIn.set(parent, after);
}

function identify(content: Content, path: string): [string, Tag | string][] {
  if (!content) return [];
  if (typeof content === 'string') return [[path, content]];
  if ('selector' in content) return [[`${content.selector} ${content.props.key ?? path}`, content]];
  return content.flatMap((child, index) => identify(child, `${path}/${index}`));
}

function create(content: Tag | string): ChildNode {
  if (typeof content === 'string') return new Text();
  const [name = '', ...classes] = content.selector.split('.');
  const node = ['svg', 'path'].includes(name)
    ? document.createElementNS('http://www.w3.org/2000/svg', name)
    : document.createElement(name);
  node.classList.add(...classes);
  return node;
}

function updateElement(node: Element, { props, children }: Tag, old: Props, hooks: (() => void)[]): void {
  for (const name in { ...old, ...props }) {
    const value = props[name];
    if (value === old[name] || ['key', 'value', 'drawn'].includes(name)) continue;
    if (name.startsWith('on')) Object.assign(node, { [name]: value });
    else if (value === undefined) node.removeAttribute(name);
    else node.setAttribute(name, String(value));
  }
  updateChildren(node, children, hooks);
  // Setting an equal value would move the caret.
  const field = node as HTMLInputElement;
  if (props.value !== undefined && field.value !== props.value) field.value = props.value;
  if (props.drawn) hooks.push(() => props.drawn?.(node as never));
}
