// Each remembered grant has a key of its own in localStorage, so that two tabs never overwrite each other's change.

import { originStorage, storageKey } from '../util/storage.js';

/** From the widest part to the narrowest. */
type Scope = [account?: string, relay?: string, userId?: string];

export function rememberedKey(...scope: Scope): string {
  return (
    storageKey('remembered:') + scope.map((part) => (part === undefined ? '' : JSON.stringify(part))).join('')
  );
}

export const rememberedKeys = (...scope: Scope): string[] => originStorage.keys(rememberedKey(...scope));
