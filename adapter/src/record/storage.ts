// Where the records wait while the tab loads another page.

import { type Draft, isDraft } from './draft.js';

/** A record under its name, or under its id if it has none. */
type Entry = [name: string, draft: Draft];

/** Undefined if there is nothing, the value is damaged, or storage is blocked. */
export function readStored(key: string): Entry[] | undefined {
  try {
    const entries = JSON.parse(sessionStorage.getItem(key) ?? '[]') as [unknown, unknown][];
    const whole = entries.filter(
      (entry): entry is Entry => typeof entry[0] === 'string' && isDraft(entry[1]),
    );
    return whole.length > 0 ? whole : undefined;
  } catch {
    return undefined;
  }
}

export function takeStored(key: string): Entry[] | undefined {
  const entries = readStored(key);
  write(key, []);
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
  try {
    if (entries.length > 0) sessionStorage.setItem(key, JSON.stringify(entries));
    else sessionStorage.removeItem(key);
    return true;
  } catch {
    return false;
  }
}
