// Reads the script tag's `data-` attributes as the options of `attach`.

import { DEFAULT_POLICY } from './options.js';
import type { AttachOptions } from './types.js';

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

export function readAttributes(script: HTMLScriptElement): AttachOptions {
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
