// Bundles the demo pages that the binary serves. `cargo xtask adapter` runs this after the adapter's build.

import { cpSync } from 'node:fs';
import { build } from 'esbuild';

for (const example of ['board', 'map']) {
  const folder = `examples/dist/${example}`;
  await build({
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    logLevel: 'warning',
    banner: { js: `/*! Tabwire demo ${example}, Apache-2.0. */` },
    entryPoints: [`examples/${example}/main.ts`],
    outfile: `${folder}/${example}.js`,
  });
  for (const name of ['index.html', `${example}.css`])
    cpSync(`examples/${example}/${name}`, `${folder}/${name}`);
}
await import('./shop/build.mjs');
