// The classic script: reads its options from `data-` attributes, and keeps the handle to itself.

// First, so that the embedded core does not split the script's text, which would compress worse.
import { pinCoreJs } from './engine/load.js';
import { attach } from './attach.js';
import { DEFAULT_POLICY } from './options.js';
import type { AttachOptions, State } from './types.js';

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
  toolTimeouts: (text) =>
    Object.fromEntries(
      list(text)
        .map((pair) => pair.split(/\s*[=:]\s*/))
        .map(([tool = '', seconds]) => [tool, Number(seconds)]),
    ),
};

function readAttributes(script: HTMLScriptElement): AttachOptions {
  const policy: Record<string, unknown> = {};
  const options: Record<string, unknown> = { policy };
  for (const [key, text = ''] of Object.entries(script.dataset)) {
    const value = READERS[key]?.(text.trim()) ?? text.trim().toLowerCase();
    if (key in DEFAULT_POLICY) policy[key] = value;
    else if (['relay', 'ui', 'wasm', 'follow', 'pageToken', 'account'].includes(key)) options[key] = value;
    // A template may well write both. A name is the safer one to go by.
    else if (key === 'noAccount') options.account ??= value === 'false' ? undefined : false;
    // Frameworks and consent tools put attributes of their own on scripts, so this cannot be an error.
    else console.warn('%s', `Tabwire: the script's data attribute ${key} is not an option.`);
  }
  return options as unknown as AttachOptions;
}

const script = document.currentScript as HTMLScriptElement | null;
if (!script)
  throw new TypeError('Tabwire: load tabwire.js as a classic script, or import index.js as a module.');
pinCoreJs(script);
attach(readAttributes(script)).on('state', (detail) => {
  document.dispatchEvent(new CustomEvent('tabwire:state', { detail }));
});
