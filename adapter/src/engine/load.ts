// Loads the core: as WebAssembly, or as JavaScript where the page forbids that.

import deflated from '../../core/pkg/core.wasm';
import * as bindings from '../../core/pkg/core_bg.js';

const NO_CORE =
  "The page forbids WebAssembly, and core-js.js did not load. Serve it unchanged beside the adapter, where script-src allows it, or add 'wasm-unsafe-eval' to script-src.";

let starting: Promise<void> | undefined;

export function loadEngine(mayUseWasm: boolean): Promise<void> {
  return (starting ??= instantiate(mayUseWasm).then(bindings.__wbg_set_wasm, (cause: unknown) => {
    starting = undefined;
    throw new Error(NO_CORE, { cause });
  }));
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
  return (await import('./core-js.js')).instantiate(imports);
}
