import type { Draft, Figure, Item } from './item';
import { Refusal } from './refusal';
import { Saved } from './storage';

export const MAX_ITEMS = 300;

const saved = new Saved<{ items: readonly Item[]; lastId: number }>('tabwire-board:1');

/** What is on the board. Fires `change`. */
export class Board extends EventTarget {
  #contents = saved.read() ?? { items: [], lastId: 0 };
  #highlighted: string | null = null;

  get items(): readonly Item[] {
    return this.#contents.items;
  }

  get figures(): Figure[] {
    return this.items.filter((item) => item.shape !== 'arrow');
  }

  get highlighted(): string | null {
    return this.#highlighted;
  }

  find(id: string): Item {
    const item = this.items.find((candidate) => candidate.id === id);
    if (!item) throw new Refusal(`No item has the id ${JSON.stringify(id)}. list_items gives the ids.`);
    return item;
  }

  /** The figures that show where an item is: itself, or an arrow's two ends. */
  anchors(item: Item): Figure[] {
    return item.shape === 'arrow'
      ? [item.from, item.to].flatMap((id) => this.anchors(this.find(id)))
      : [item];
  }

  add(draft: Draft): Item {
    if (this.items.length >= MAX_ITEMS) {
      throw new Refusal(`The board is full at ${MAX_ITEMS} items. clear_board empties it.`);
    }
    const lastId = this.#contents.lastId + 1;
    const item = { id: `item-${lastId}`, ...draft };
    this.#store([...this.items, item], lastId);
    return item;
  }

  /** Ids go on counting, so that an old id never names a new item. */
  clear(): void {
    this.#highlighted = null;
    this.#store([], this.#contents.lastId);
  }

  highlight(id: string | null): void {
    if (id === null && this.#highlighted === null) return;
    this.#highlighted = id;
    this.dispatchEvent(new Event('change'));
  }

  #store(items: readonly Item[], lastId: number): void {
    this.#contents = { items, lastId };
    saved.write(this.#contents);
    this.dispatchEvent(new Event('change'));
  }
}
