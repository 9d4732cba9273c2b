// Writes the manual, the demo pages and the adapter as a static site: node tools/site/build.mjs FOLDER

import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { argv } from 'node:process';
import { build } from 'esbuild';
import { frame } from './frame.mjs';
import { PAGES, read, ROOT } from './manual.mjs';
import { DEMOS, isPicture, sitePathOf } from './paths.mjs';
import { renderMarkdown, renderSource } from './render.mjs';

const MARKER_FILE = '.tabwire-site';
const CHOOSER = '<link id="relay-chooser" rel="modulepreload" href="../chooser.js" />';

const output = argv[2] ?? '';
if (!output) throw new Error('Name the folder to write: node tools/site/build.mjs FOLDER');
if (existsSync(output) && readdirSync(output).length > 0 && !existsSync(join(output, MARKER_FILE)))
  throw new Error(`${output} holds other files than an earlier build. Name a new or an empty folder.`);

/** @type {(sitePath: string, text: string) => void} */
function write(sitePath, text) {
  mkdirSync(dirname(join(output, sitePath)), { recursive: true });
  writeFileSync(join(output, sitePath), text);
}
/** @type {(path: string, sitePath: string) => void} */
const copy = (path, sitePath) => cpSync(join(ROOT, path), join(output, sitePath), { recursive: true });
/** @type {(path: string, page: {title: string, content: string}) => void} */
const writePage = (path, page) => write(sitePathOf(path), frame(sitePathOf(path), page));

rmSync(output, { recursive: true, force: true });
write(MARKER_FILE, 'The next build replaces this whole folder.\n');

for (const path of PAGES) {
  const page = renderMarkdown(path);
  writePage(path, page);
  for (const { path } of page.targets) {
    if (isPicture(path)) copy(path, sitePathOf(path));
    else if (!PAGES.includes(path)) writePage(path, renderSource(path));
  }
}
for (const name of ['site.css', 'icon.svg']) copy(`tools/site/${name}`, name);

copy('adapter/dist', 'adapter');
for (const { example, folder } of DEMOS) {
  copy(`examples/dist/${example}`, folder);
  const html = read(`examples/dist/${example}/index.html`);
  if (!html.includes('</head>')) throw new Error(`The ${example} has no </head> to put the chooser before.`);
  write(`${folder}/index.html`, html.replace('</head>', `${CHOOSER}</head>`));
}
await build({
  entryPoints: [join(ROOT, 'tools/site/chooser/index.ts')],
  outfile: join(output, 'chooser.js'),
  loader: { '.css': 'text', '.html': 'text' },
  bundle: true,
  format: 'esm',
  target: 'es2022',
  logLevel: 'warning',
});
console.log(`The site is in ${output}.`);
