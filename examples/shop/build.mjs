// Asks the shop's server for its tools, and bundles the page with that list. examples/build.mjs runs this.

import { cpSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { listWebMcpTools } from '../../adapter/dist/webmcp.js';

const [source, output] = ['examples/shop', 'examples/dist/shop'];
const common = { bundle: true, format: 'esm', target: 'es2022', logLevel: 'warning' };

// Node reads no TypeScript.
const outfile = resolve('node_modules/.cache/shop/server.mjs');
const contents = "export * from './server.js'; export * from './cart.js';";
await build({ ...common, stdin: { contents, resolveDir: source }, packages: 'external', outfile });
const { Cart, openShop } = await import(pathToFileURL(outfile));

const factory = (modelContext) => openShop(new Cart(), modelContext);
const tools = { webmcp: await listWebMcpTools(factory), mcp: await listWebMcpTools(factory, 'mcp') };

await build({
  ...common,
  minify: true,
  splitting: true,
  define: { TOOLS: JSON.stringify(tools) },
  entryPoints: { shop: `${source}/main.ts` },
  outdir: output,
});
for (const name of ['index.html', 'shop.css']) cpSync(`${source}/${name}`, `${output}/${name}`);
cpSync('node_modules/@modelcontextprotocol/server/LICENSE', `${output}/mcp-sdk.LICENSE`);
cpSync('node_modules/zod/LICENSE', `${output}/zod.LICENSE`);
