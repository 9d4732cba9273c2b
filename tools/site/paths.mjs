// Where things are on the site.

import { dirname, relative } from 'node:path';
import { PAGES } from './manual.mjs';

/** Each has the path at which a relay serves it. */
export const DEMOS = [
  { title: 'Board', example: 'board', folder: 'demo' },
  { title: 'Map', example: 'map', folder: 'map' },
  { title: 'Shop', example: 'shop', folder: 'shop' },
];

/** @param {string} path */
export const isPicture = (path) => /\.(png|svg)$/.test(path);

/**
 * The path on the site of one of the repository's files. Source gets a page too, since the site may be all that a reader has.
 * @param {string} path
 */
export function sitePathOf(path) {
  if (PAGES.includes(path)) return path.replace(/README\.md$/, 'index.md').replace(/\.md$/, '.html');
  return isPicture(path) ? path : `source/${path}.html`;
}

/**
 * Relative, so that the site works under any path.
 * @param {string} from
 * @param {string} to
 */
export const linkTo = (from, to) => relative(dirname(from), to);
