// What surrounds the content of each page. It has no script.

import { escapeHtml } from './html.mjs';
import { INDEX, readMenu } from './manual.mjs';
import { DEMOS, linkTo, placeOf } from './places.mjs';

const MENU = readMenu();

/**
 * @param {string} place
 * @param {{title: string, content: string}} page
 */
export function frame(place, { title, content }) {
  /** @type {(to: string, text: string) => string} */
  const link = (to, text) =>
    `<a href="${linkTo(place, to)}"${to === place ? ' aria-current="page"' : ''}>${escapeHtml(text)}</a>`;
  const demos = DEMOS.map(({ title, folder }) => link(`${folder}/index.html`, title));
  const groups = MENU.map(({ title, pages }) => {
    const items = pages.map(({ title, path }) => `<li>${link(placeOf(path), title)}</li>`);
    return `<p>${escapeHtml(title)}</p><ul>${items.join('')}</ul>`;
  });
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${escapeHtml(title === 'Tabwire' ? title : `${title} · Tabwire`)}</title>
<link rel="icon" href="${linkTo(place, 'icon.svg')}">
<link rel="stylesheet" href="${linkTo(place, 'site.css')}">
<header>
  <a class="skip" href="#content">Skip to the content</a>
  <a class="home" href="${linkTo(place, 'index.html')}"><img src="${linkTo(place, 'icon.svg')}" alt="">Tabwire</a>
  <nav aria-label="Site">${link(placeOf(INDEX), 'Manual')}<span>Demos</span>${demos.join('')}</nav>
</header>
<div class="columns">
<nav class="menu" aria-label="Manual">${groups.join('\n')}</nav>
<main id="content">
${content}</main>
</div>
</html>
`;
}
