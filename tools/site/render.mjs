// The content of a page, from Markdown or from source.

import { readdirSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Marked, Renderer } from 'marked';
import { getHeadingList, gfmHeadingId } from 'marked-gfm-heading-id';
import { codeBlock, escapeHtml } from './html.mjs';
import { read, ROOT, targetOf } from './manual.mjs';
import { linkTo, sitePathOf } from './paths.mjs';

/**
 * With its headings' ids, and the files that it links to.
 * @param {string} page
 */
export function renderMarkdown(page) {
  /** @type {{path: string, anchor?: string}[]} */
  const targets = [];
  const marked = new Marked(gfmHeadingId(), {
    walkTokens(token) {
      if (token.type !== 'link' && token.type !== 'image') return;
      const target = targetOf(page, token.href);
      if (!target) return;
      targets.push(target);
      token.href =
        linkTo(sitePathOf(page), sitePathOf(target.path)) + (target.anchor ? `#${target.anchor}` : '');
    },
    renderer: {
      code: ({ text }) => codeBlock(text),
      html: ({ text }) => (text.startsWith('<!--') ? '' : escapeHtml(text)),
      table(token) {
        // A phone stacks each row's cells, and then shows their columns' titles beside them.
        const titles = token.header.map(({ text }) => escapeHtml(text.replaceAll('`', '')));
        let cell = 0;
        const table = Renderer.prototype.table
          .call(this, token)
          .replaceAll('<td', () => `<td data-column="${titles[cell++ % titles.length]}"`)
          .replaceAll('<th></th>', '<td></td>');
        return `<div class="table" tabindex="0">${table}</div>\n`;
      },
    },
  });
  const content = marked.parse(read(page), { async: false });
  const headings = getHeadingList();
  return { title: headings[0]?.raw ?? page, content, ids: headings.map(({ id }) => id), targets };
}

/**
 * A file, or each file in a folder.
 * @param {string} path
 */
export function renderSource(path) {
  const files = isFolder(path)
    ? filesIn(path).map((file) => `<h2>${escapeHtml(relative(path, file))}</h2>${codeBlock(read(file))}`)
    : [codeBlock(read(path))];
  return { title: path, content: `<h1>${escapeHtml(path)}</h1>${files.join('')}` };
}

/** @param {string} path */
const isFolder = (path) => statSync(join(ROOT, path)).isDirectory();

/**
 * Without hidden ones, because the example app keeps its secrets in a hidden folder.
 * @param {string} folder
 * @returns {string[]}
 */
function filesIn(folder) {
  return readdirSync(join(ROOT, folder))
    .filter((name) => !name.startsWith('.') && name !== 'node_modules')
    .map((name) => join(folder, name))
    .flatMap((path) => (isFolder(path) ? filesIn(path) : path));
}
