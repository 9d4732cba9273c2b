// The classic script: reads its options from `data-` attributes, and keeps the handle to itself.

import { attachTo } from './attach.js';
import { DEFAULT_POLICY } from './options.js';
import { watchPage } from './page/watch.js';
import type { AttachOptions, State } from './types.js';
import { pinChunks } from './util/chunks.js';

declare global {
  interface DocumentEventMap {
    'tabwire:state': CustomEvent<State>;
  }
}

const list = (text: string): string[] => text.split(',').flatMap((item) => item.trim() || []);
const flag = (text: string): unknown => ({ true: true, false: false })[text.toLowerCase()] ?? text;

/** Anything that these cannot read is passed on, for `attach` to name. */
const READERS: Record<string, (text: string) => unknown> = {
  relay: (text) => text,
  pageToken: (text) => text,
  account: (text) => text,
  ui: flag,
  wasm: flag,
  maxDrivers: Number,
  consequentialTools: list,
  routineTools: list,
  debuggingTools: (text) => text === '' || flag(text),
  imageTools: list,
  checkArguments: flag,
  uiName: (text) => text,
  toolTimeouts: (text) =>
    Object.fromEntries(
      list(text)
        .map((pair) => pair.split(/\s*[=:]\s*/))
        .map(([tool = '', seconds]) => [tool, Number(seconds)]),
    ),
};

function readAttributes(script: HTMLScriptElement): AttachOptions {
  const policy: Record<string, unknown> = {};
  const ui: Record<string, unknown> = {};
  const options: Record<string, unknown> = { policy };
  for (const [key, text = ''] of Object.entries(script.dataset)) {
    const value = READERS[key]?.(text.trim()) ?? text.trim().toLowerCase();
    if (key in DEFAULT_POLICY) policy[key] = value;
    else if (['relay', 'ui', 'wasm', 'follow', 'pageToken', 'account'].includes(key)) options[key] = value;
    else if (key === 'uiName' || key === 'uiStart') ui[key.slice(2).toLowerCase()] = value;
    // A template may well write both. A name is the safer one to go by.
    else if (key === 'noAccount') options.account ??= value === 'false' ? undefined : false;
    // Frameworks and consent tools put attributes of their own on scripts, so this cannot be an error.
    else console.warn('%s', `Tabwire: the script's data attribute ${key} is not an option.`);
  }
  if ((options.ui ?? true) === true) options.ui = ui;
  return options as unknown as AttachOptions;
}

async function importBeside(
  { src, nonce }: HTMLScriptElement,
  file: string,
  integrity: string,
): Promise<object> {
  const { href } = new URL(file, src);
  // import() takes no hash, but uses the module that this has checked. Neither needs a Trusted Types policy.
  const link = document.createElement('link');
  if (!link.relList.supports('modulepreload')) throw new Error('This browser cannot check its hash.');
  await new Promise((onload, onerror) => {
    document.head.append(
      Object.assign(link, { rel: 'modulepreload', integrity, nonce, href, onload, onerror }),
    );
  }).finally(() => link.remove());
  return (await import(href)) as object;
}

const script = document.currentScript as HTMLScriptElement | null;
if (!script)
  throw new TypeError('Tabwire: load tabwire.js as a classic script, or import index.js as a module.');
pinChunks((file, integrity) => importBeside(script, file, integrity));
attachTo(watchPage(), readAttributes(script)).on('state', (detail) => {
  document.dispatchEvent(new CustomEvent('tabwire:state', { detail }));
});
