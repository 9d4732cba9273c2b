// The manual's Markdown files.

import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { lexer, walkTokens } from 'marked';

export const ROOT = join(import.meta.dirname, '../..');
export const INDEX = 'docs/README.md';
export const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

/** @param {string} path */
export const read = (path) => readFileSync(join(ROOT, path), 'utf8');

/**
 * Every token, nested ones too, in the order of the text.
 * @param {string} markdown
 */
export function tokensOf(markdown) {
  /** @type {import('marked').MarkedToken[]} */
  const tokens = [];
  walkTokens(
    lexer(markdown),
    (token) => void tokens.push(/** @type {import('marked').MarkedToken} */ (token)),
  );
  return tokens;
}

/**
 * Where a link on `page` leads, from the repository's root. Undefined for another site.
 * @param {string} page
 * @param {string} href
 */
export function targetOf(page, href) {
  if (URL.canParse(href)) return undefined;
  const [file, anchor] = href.split('#');
  return { path: file ? join(dirname(page), file) : page, anchor };
}

/** The index's headings that list pages, each with its pages. */
export function readMenu() {
  /** @type {{title: string, pages: {title: string, path: string}[]}[]} */
  const groups = [];
  for (const token of tokensOf(read(INDEX))) {
    if (token.type === 'heading' && token.depth === 2) groups.push({ title: token.text, pages: [] });
    if (token.type === 'link') groups.at(-1)?.pages.push({ title: token.text, path: `docs/${token.href}` });
  }
  return groups.filter(({ pages }) => pages.length > 0);
}
