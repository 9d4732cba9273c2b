import type { Draft, Figure, Item } from './item';
import { Refusal } from './refusal';
import { load, save } from './storage';

export const MAX_ITEMS = 300;

/** What is on the board. Fires `change`. */
export class Board extends EventTarget {
  #saved = load();
  #highlighted: string | null = null;

  get items(): readonly Item[] {
    return this.#saved.items;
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
    const lastId = this.#saved.lastId + 1;
    const item = { id: `item-${lastId}`, ...draft };
    this.#store([...this.items, item], lastId);
    return item;
  }

  /** Ids go on counting, so that an old id never names a new item. */
  clear(): void {
    this.#highlighted = null;
    this.#store([], this.#saved.lastId);
  }

  highlight(id: string | null): void {
    if (id === null && this.#highlighted === null) return;
    this.#highlighted = id;
    this.dispatchEvent(new Event('change'));
  }

  #store(items: readonly Item[], lastId: number): void {
    this.#saved = { items, lastId };
    save(this.#saved);
    this.dispatchEvent(new Event('change'));
  }
}
