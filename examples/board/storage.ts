import type { Item } from './item';

const KEY = 'tabwire-board:1';

export interface Saved {
  readonly items: readonly Item[];
  readonly lastId: number;
}

export function load(): Saved {
  try {
    const { items, lastId } = JSON.parse(sessionStorage.getItem(KEY) ?? '{}') as Partial<Saved>;
    if (Array.isArray(items) && typeof lastId === 'number') return { items, lastId };
  } catch {
    // Blocked or unreadable storage means an empty board.
  }
  return { items: [], lastId: 0 };
}

export function save(saved: Saved): void {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(saved));
  } catch {
    // Without storage the board still works until the next reload.
  }
}
