// Bundles the adapter and the examples. `cargo xtask adapter` runs this once the core is compiled.

import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { build, transform } from 'esbuild';

const DIST = 'adapter/dist';

const loaders = {
  name: 'loaders',
  setup({ onLoad }) {
    onLoad({ filter: /\.css$/ }, async ({ path }) => ({
      contents: (await transform(readFileSync(path), { loader: 'css', minify: true })).code,
      loader: 'text',
    }));
    // gzip squeezes base64 badly, and the base64 of what is already compressed almost perfectly.
    onLoad({ filter: /\.wasm$/ }, ({ path }) => ({
      contents: deflateRawSync(readFileSync(path), { level: 9 }),
      loader: 'binary',
    }));
  },
};
const common = {
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  plugins: [loaders],
  logLevel: 'warning',
};
const bundle = (source, name, options) =>
  build({ ...common, entryPoints: [`adapter/${source}`], outfile: `${DIST}/${name}`, ...options });
const integrityOf = (name) =>
  `sha384-${createHash('sha384')
    .update(readFileSync(`${DIST}/${name}`))
    .digest('base64')}`;
const writeJson = (name, value) => writeFileSync(`${DIST}/${name}`, `${JSON.stringify(value, null, 2)}\n`);

await bundle('core/pkg/core_js.js', 'core-js.js');
const main = {
  banner: { js: '/*! Tabwire adapter, Apache-2.0. Includes lean-qr, MIT, by David Evans. */' },
  define: { CORE_JS_INTEGRITY: JSON.stringify(integrityOf('core-js.js')) },
  external: ['./core-js.js'],
};
await bundle('src/index.ts', 'index.js', main);
await bundle('src/script-tag.ts', 'tabwire.js', { ...main, format: 'iife' });
await bundle('src/webmcp/index.ts', 'webmcp.js');
await bundle('src/webmcp/register.ts', 'register.js');
await bundle('src/map/index.ts', 'map.js');
await bundle('src/testing/index.ts', 'testing.js', { minify: false });
await bundle('src/check/index.ts', 'check.js', { format: 'iife' });

const pinned = ['tabwire.js', 'index.js', 'core-js.js', 'webmcp.js', 'register.js', 'map.js'];
writeJson('integrity.json', Object.fromEntries(pinned.map((name) => [name, integrityOf(name)])));
writeJson('map-profile.json', (await import('./dist/map.js')).MAP_PROFILE);
cpSync('LICENSE', `${DIST}/LICENSE`);
cpSync('node_modules/lean-qr/LICENSE', `${DIST}/lean-qr.LICENSE`);

/** With every declaration that it imports. */
function publishTypes(name, done = new Set()) {
  if (done.has(name)) return;
  done.add(name);
  const path = `target/types/src/${name}.d.ts`;
  if (!existsSync(path)) throw new Error(`The public types import ${name}, which is not in adapter/src.`);
  cpSync(path, `${DIST}/${name}.d.ts`);
  for (const [, imported] of readFileSync(path, 'utf8').matchAll(/['"](\.\.?\/.*?)\.js['"]/g))
    publishTypes(join(dirname(name), imported), done);
}

rmSync('target/types', { recursive: true, force: true });
const tsc = 'tsc -p adapter --noEmit false --declaration --emitDeclarationOnly --outDir target/types';
execFileSync('npx', tsc.split(' '), { stdio: 'inherit' });
for (const { types } of Object.values(JSON.parse(readFileSync('adapter/package.json')).exports))
  if (types) publishTypes(types.slice('./dist/'.length, -'.d.ts'.length));

for (const example of ['board', 'map']) {
  const folder = `examples/dist/${example}`;
  await build({
    ...common,
    banner: { js: `/*! Tabwire demo ${example}, Apache-2.0. Includes @mcp-b/webmcp-polyfill, MIT. */` },
    entryPoints: [`examples/${example}/main.ts`],
    outfile: `${folder}/${example}.js`,
  });
  for (const name of ['index.html', `${example}.css`])
    cpSync(`examples/${example}/${name}`, `${folder}/${name}`);
  cpSync('node_modules/@mcp-b/webmcp-polyfill/LICENSE', `${folder}/webmcp-polyfill.LICENSE`);
}
await import('../examples/shop/build.mjs');
