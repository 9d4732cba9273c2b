// Resolves the references within one schema. Nothing is ever fetched.

import { isObject } from '../../util/validate.js';

export type Node = Readonly<Record<string, unknown>>;

/** By name, the outermost `$dynamicAnchor` on the way to a node. `$recursiveAnchor` is the one with no name. */
export type Scope = ReadonlyMap<string, Node>;

const ROOT_URI = 'https://schema.invalid/';
const DATA = ['const', 'enum', 'default', 'examples'];
const MAPS = ['properties', 'patternProperties', '$defs', 'definitions', 'dependentSchemas', 'dependencies'];

export class References {
  /** Up to draft 7, `$ref` overrides the keywords beside it. */
  readonly refOverrides: boolean;
  readonly #byUri = new Map<string, unknown>();
  readonly #bases = new Map<Node, string>();
  /** By the URI of their resource. */
  readonly #dynamicAnchors = new Map<string, [name: string, node: Node][]>();

  constructor(root: unknown) {
    const { $schema, definitions } = Object(root) as Node;
    this.refOverrides = typeof $schema === 'string' ? /draft-0\d/.test($schema) : definitions !== undefined;
    this.#byUri.set(ROOT_URI, root);
    this.#index(root, ROOT_URI);
  }

  /** The scope within `node`. */
  enter(node: Node, scope: Scope): Scope {
    const added = this.#dynamicAnchors.get(this.#baseOf(node))?.filter(([name]) => !scope.has(name));
    return added?.length ? new Map([...scope, ...added]) : scope;
  }

  /** Undefined if it leads nowhere in this schema. */
  resolve(node: Node, keyword: string, scope: Scope): unknown {
    const [uri = '', fragment = ''] = split(node[keyword], this.#baseOf(node)) ?? [];
    const resource = this.#byUri.get(uri);
    if (fragment.startsWith('/')) return fragment.split('/').slice(1).reduce(step, resource);
    const target = fragment ? this.#byUri.get(`${uri}#${fragment}`) : resource;
    const isDynamic = keyword !== '$ref' && isObject(target) && dynamicName(target as Node) === fragment;
    return isDynamic ? (scope.get(fragment) ?? target) : target;
  }

  #baseOf(node: Node): string {
    return this.#bases.get(node) ?? ROOT_URI;
  }

  #index(value: unknown, outerBase: string): void {
    if (Array.isArray(value)) for (const item of value) this.#index(item, outerBase);
    if (!isObject(value)) return;
    const node = value as Node;
    const id = this.refOverrides && node.$ref !== undefined ? undefined : node.$id;
    const [base = outerBase, idAnchor] = split(id, outerBase) ?? [];
    this.#bases.set(node, base);
    if (!this.#byUri.has(base)) this.#byUri.set(base, node);
    for (const anchor of [idAnchor, node.$anchor, node.$dynamicAnchor])
      if (anchor && typeof anchor === 'string') this.#byUri.set(`${base}#${anchor}`, node);
    const name = dynamicName(node);
    if (name !== undefined)
      this.#dynamicAnchors.set(base, [...(this.#dynamicAnchors.get(base) ?? []), [name, node]]);
    for (const [key, child] of Object.entries(node))
      if (!DATA.includes(key))
        this.#index(MAPS.includes(key) && isObject(child) ? Object.values(child) : child, base);
  }
}

/** One step along a JSON Pointer. */
export function step(value: unknown, token: string): unknown {
  const key = unescapeToken(token);
  return Object.hasOwn(Object(value) as object, key) ? (value as Node)[key] : undefined;
}

export function unescapeToken(token: string): string {
  return token.replaceAll('~1', '/').replaceAll('~0', '~');
}

function dynamicName({ $dynamicAnchor, $recursiveAnchor }: Node): string | undefined {
  if (typeof $dynamicAnchor === 'string') return $dynamicAnchor;
  return $recursiveAnchor === true ? '' : undefined;
}

function split(reference: unknown, base: string): [uri: string, fragment: string] | undefined {
  if (typeof reference !== 'string') return undefined;
  const [path = '', fragment = ''] = reference.split(/#(.*)/s);
  try {
    return [path ? new URL(path, base).href : base, decodeURIComponent(fragment)];
  } catch {
    return undefined;
  }
}
