// The classic script. It keeps the handle to itself, and publishes the state as an event.

import { type Attached, attachTo } from './attach.js';
import { readAttributes } from './attributes.js';
import { readOptions } from './options.js';
import { watchPage } from './page/watch.js';
import type { State } from './types.js';
import { pinChunks } from './util/chunks.js';

declare global {
  interface DocumentEventMap {
    'tabwire:state': CustomEvent<State>;
  }
}

/** A router that swaps the body runs the tag again. Each run hands its element to what the first one left here. */
const RUN_TAG = Symbol.for('tabwire:tag');

type RunTag = (script: HTMLScriptElement) => void;

let failures = 0;

function announce(detail: State): void {
  document.dispatchEvent(new CustomEvent('tabwire:state', { detail }));
}

function firstRun(first: HTMLScriptElement): RunTag {
  const page = watchPage();
  const byRelay = new Map<string, Attached & { readonly settings: string }>();
  pinChunks((file, integrity) => importBeside(first, file, integrity));
  return (script) => {
    const options = readOptions(readAttributes(script));
    const settings = JSON.stringify(options);
    const earlier = byRelay.get(options.relay);
    if (earlier?.settings === settings) {
      announce(earlier.handle.state);
      return;
    }
    // It may name another account now, so it counts as a new page.
    earlier?.handOver();
    const attached = attachTo(page, options);
    attached.handle.on(
      'state',
      (state) => byRelay.get(options.relay)?.handle === attached.handle && announce(state),
    );
    byRelay.set(options.relay, { ...attached, settings });
  };
}

async function importBeside(
  { src, nonce }: HTMLScriptElement,
  file: string,
  integrity: string,
): Promise<object> {
  // A browser never fetches a URL again once it has failed, but a new fragment makes it another URL.
  const { href } = new URL(failures ? `${file}#${failures}` : file, src);
  // import() takes no hash, but uses the module that this has checked. Neither needs a Trusted Types policy.
  const link = document.createElement('link');
  if (!link.relList.supports('modulepreload')) throw new Error('This browser cannot check its hash.');
  await new Promise((onload, onerror) => {
    document.head.append(
      Object.assign(link, { rel: 'modulepreload', integrity, nonce, href, onload, onerror }),
    );
  })
    .catch(() => {
      failures++;
      throw new Error(`${file} did not load.`);
    })
    .finally(() => link.remove());
  return (await import(href)) as object;
}

const script = document.currentScript as HTMLScriptElement | null;
if (!script)
  throw new TypeError('Tabwire: load tabwire.js as a classic script, or import index.js as a module.');
((window as { [RUN_TAG]?: RunTag })[RUN_TAG] ??= firstRun(script))(script);
