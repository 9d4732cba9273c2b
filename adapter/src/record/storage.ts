// Stores the records while the tab loads another page.

import { tabStorage } from '../util/storage.js';
import { type Draft, isDraft } from './draft.js';

/** A record under its name, or under its id if it has none. */
type Entry = [name: string, draft: Draft];

/** Undefined if there is nothing, the value is damaged, or storage is blocked. */
export function readStored(key: string): Entry[] | undefined {
  const stored = tabStorage.get(key);
  const entries = Array.isArray(stored) ? stored.filter(isEntry) : [];
  return entries.length > 0 ? entries : undefined;
}

export function takeStored(key: string): Entry[] | undefined {
  const entries = readStored(key);
  tabStorage.remove(key);
  return entries;
}

/** Stores each that still fits, in their order, and returns the others. */
export function store(key: string, entries: Entry[]): Draft[] {
  if (write(key, entries)) return [];
  const kept: Entry[] = [];
  for (const entry of entries) {
    if (write(key, [...kept, entry])) kept.push(entry);
    else
      console.warn('%s', `Tabwire: cannot store the session record ${entry[0]}, so a reload will lose it.`);
  }
  return entries.filter((entry) => !kept.includes(entry)).map(([, draft]) => draft);
}

function write(key: string, entries: Entry[]): boolean {
  return tabStorage.set(key, entries.length > 0 ? entries : undefined);
}

function isEntry(value: unknown): value is Entry {
  return Array.isArray(value) && typeof value[0] === 'string' && isDraft(value[1]);
}
