// Someone else's site: pages that each test writes, beside the adapter's folder as plain files.

import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { ROOT } from './command.mjs';

const PACKAGED = {
  '/polyfill.js': 'node_modules/@mcp-b/webmcp-polyfill/dist/index.iife.js',
  '/global.js': 'node_modules/@mcp-b/global/dist/index.iife.js',
};
const TYPES = { js: 'text/javascript', css: 'text/css' };

export class Site {
  /** By path, the text of each file and its headers. A function answers by itself. `*` is every other path. */
  files = new Map();
  requested = [];
  #headers;

  /** `texts` are the first files, by path, and `headers` go with every answer. */
  static async start(texts = {}, headers = {}) {
    const site = new Site();
    site.#headers = headers;
    for (const [path, text] of Object.entries(texts)) site.files.set(path, { text });
    site.server = createServer((request, response) => site.#answer(request, response));
    await once(site.server.listen(0, '127.0.0.1'), 'listening');
    site.port = site.server.address().port;
    site.origin = `http://127.0.0.1:${site.port}`;
    return site;
  }

  /**
   * Serves a page, and returns its URL. The function `script` runs in it, where `window` has `attach`,
   * `tool(name, execute, more)` and `values`.
   */
  page(path, { head = '', body = '', script, values = {}, headers } = {}) {
    const module = script ? `<script type="module" src="${path}.js"></script>` : '';
    const html = `<!doctype html><html lang="en"><meta charset="utf-8"><title>${path}</title>${head}<body>${body}${module}`;
    this.files.set(path, { text: html, headers });
    const prelude = `import { attach } from '/adapter/index.js'; const values = ${JSON.stringify(values)};
      const tool = (name, execute, { signal, ...more } = {}) =>
        document.modelContext.registerTool({ name, description: name, execute, ...more }, { signal });
      Object.assign(window, { attach, tool, values });`;
    this.files.set(`${path}.js`, { text: `${prelude} await (${script})();` });
    return this.origin + path;
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }

  async #answer(request, response) {
    const { pathname } = new URL(request.url, this.origin);
    this.requested.push(pathname);
    const file = this.files.get(pathname) ?? (await packagedFile(pathname)) ?? this.files.get('*');
    if (typeof file === 'function') return file(response);
    const headers = {
      'content-type': TYPES[pathname.split('.').at(-1)] ?? 'text/html',
      ...this.#headers,
      ...file?.headers,
    };
    response.writeHead(file ? 200 : 404, headers).end(file?.text);
  }
}

async function packagedFile(pathname) {
  const path = PACKAGED[pathname] ?? pathname.replace(/^\/adapter\/([\w.-]+)$/, 'adapter/dist/$1');
  if (path === pathname) return undefined;
  return readFile(join(ROOT, path)).then(
    (text) => ({ text }),
    () => undefined,
  );
}
