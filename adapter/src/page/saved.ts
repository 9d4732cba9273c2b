// What the browser has kept for a relay, which decides whether a page with a launcher connects by itself.

import { rememberedKeys } from '../account/remembered-keys.js';
import type { Options } from '../options.js';
import { storageKey, tabStorage } from '../util/storage.js';

/**
 * Where this page may find a saved room. It saves its own under the last key. A tab has one room for a relay,
 * but its frames share its storage, so each of those goes by its path, as every page of 0.1.0 did.
 */
export function roomKeys({ relay, follow }: Options): string[] {
  const paths = window === top || follow === 'origin' ? [location.pathname, '*'] : [location.pathname];
  return paths.map((path) => storageKey(`${relay}:${path}`));
}

/** Another account's grant counts too, since a page can sign in without loading again. */
export function hasSavedAccess(options: Options): boolean {
  return (
    roomKeys(options).some((key) => tabStorage.getText(key)) ||
    rememberedKeys().some((key) => key.includes(options.relay))
  );
}
