// Loads the core: as WebAssembly, or as JavaScript where the page forbids that.

import deflated from '../../core/pkg/core.wasm';
import * as bindings from '../../core/pkg/core_bg.js';
import type * as CoreJs from './core-js.js';

/** Set by build.mjs. */
declare const CORE_JS_INTEGRITY: string;

const NO_CORE =
  "The page forbids WebAssembly, and core-js.js did not load. Serve it unchanged beside the adapter, where script-src allows it, or add 'wasm-unsafe-eval' to script-src.";

let importCoreJs = (): Promise<typeof CoreJs> => import('./core-js.js');
let starting: Promise<void> | undefined;

export function startEngine(mayUseWasm: boolean): Promise<void> {
  return (starting ??= instantiate(mayUseWasm).then(bindings.__wbg_set_wasm, (cause: unknown) => {
    starting = undefined;
    throw new Error(NO_CORE, { cause });
  }));
}

/** For a script tag, whose `integrity` then covers the JavaScript core too. */
export function pinCoreJs({ src, nonce }: HTMLScriptElement): void {
  importCoreJs = async () => {
    const { href } = new URL('core-js.js', src);
    // import() takes no hash, but uses the module that this has checked. Neither needs a Trusted Types policy.
    const link = document.createElement('link');
    if (!link.relList.supports('modulepreload')) throw new Error('This browser cannot check its hash.');
    await new Promise((onload, onerror) => {
      const attributes = { rel: 'modulepreload', integrity: CORE_JS_INTEGRITY, nonce, href };
      document.head.append(Object.assign(link, attributes, { onload, onerror }));
    }).finally(() => link.remove());
    return (await import(href)) as typeof CoreJs;
  };
}

async function instantiate(mayUseWasm: boolean): Promise<object> {
  const imports = { './core_bg.js': bindings } as unknown as WebAssembly.Imports;
  try {
    if (mayUseWasm) {
      const inflated = new Response(deflated).body?.pipeThrough(new DecompressionStream('deflate-raw'));
      const bytes = await new Response(inflated).arrayBuffer();
      return (await WebAssembly.instantiate(bytes, imports)).instance.exports;
    }
  } catch {
    // The page's Content Security Policy forbids it, or the browser has it turned off.
  }
  return (await importCoreJs()).instantiate(imports);
}
