import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { PAGES, ROOT } from '../../tools/site/manual.mjs';
import { renderMarkdown } from '../../tools/site/render.mjs';

it('each relative link and anchor in the manual leads somewhere', () => {
  const pages = new Map(PAGES.map((page) => [page, renderMarkdown(page)]));
  const links = [...pages].flatMap(([page, { targets }]) => targets.map((target) => ({ page, ...target })));
  const isBroken = ({ path, anchor }) =>
    anchor ? !pages.get(path)?.ids.includes(anchor) : !existsSync(join(ROOT, path));
  assert.ok(links.some(({ anchor }) => anchor));
  assert.deepEqual(links.filter(isBroken), []);
});
