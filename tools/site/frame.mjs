// What surrounds the content of each page. It has no script.

import { escapeHtml } from './html.mjs';
import { INDEX, readMenu } from './manual.mjs';
import { DEMOS, linkTo, sitePathOf } from './paths.mjs';

const MENU = readMenu();

/**
 * @param {string} sitePath
 * @param {{title: string, content: string}} page
 */
export function frame(sitePath, { title, content }) {
  /** @type {(to: string, text: string) => string} */
  const link = (to, text) =>
    `<a href="${linkTo(sitePath, to)}"${to === sitePath ? ' aria-current="page"' : ''}>${escapeHtml(text)}</a>`;
  const demos = DEMOS.map(({ title, folder }) => link(`${folder}/index.html`, title));
  const groups = MENU.map(({ title, pages }) => {
    const items = pages.map(({ title, path }) => `<li>${link(sitePathOf(path), title)}</li>`);
    return `<p>${escapeHtml(title)}</p><ul>${items.join('')}</ul>`;
  });
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${escapeHtml(title === 'Tabwire' ? title : `${title} · Tabwire`)}</title>
<link rel="icon" href="${linkTo(sitePath, 'icon.svg')}">
<link rel="stylesheet" href="${linkTo(sitePath, 'site.css')}">
<header>
  <a class="skip" href="#content">Skip to the content</a>
  <a class="home" href="${linkTo(sitePath, 'index.html')}"><img src="${linkTo(sitePath, 'icon.svg')}" alt="">Tabwire</a>
  <nav aria-label="Site">${link(sitePathOf(INDEX), 'Manual')}<span>Demos</span>${demos.join('')}</nav>
</header>
<div class="columns">
<nav class="menu" aria-label="Manual">${groups.join('\n')}</nav>
<main id="content">
${content}</main>
</div>
</html>
`;
}
