import { type Tea, TEAS } from './teas.js';

const MAX_QUANTITY = 9;

/** By a tea's id. */
export type Quantities = Readonly<Partial<Record<Tea['id'], number>>>;

/** Fires `change`. `add` and `remove` return why not, if they cannot. */
export class Cart extends EventTarget {
  #quantities: Quantities;
  /** What last happened, and who did it. */
  news = '';

  constructor(quantities: Quantities = {}) {
    super();
    this.#quantities = quantities;
  }

  get quantities(): Quantities {
    return this.#quantities;
  }

  get lines(): { tea: Tea; quantity: number }[] {
    return TEAS.map((tea) => ({ tea, quantity: this.#count(tea) })).filter(({ quantity }) => quantity > 0);
  }

  get cents(): number {
    return this.lines.reduce((sum, { tea, quantity }) => sum + tea.cents * quantity, 0);
  }

  add(tea: Tea, quantity: number, who: string): string | undefined {
    const total = this.#count(tea) + quantity;
    if (total > MAX_QUANTITY) return `A cart holds at most ${MAX_QUANTITY} of each tea.`;
    this.#quantities = { ...this.#quantities, [tea.id]: total };
    this.tell(`${who} added ${quantity} × ${tea.name}.`);
    return undefined;
  }

  /** With no `quantity`, removes all of that tea. */
  remove(tea: Tea, quantity: number | undefined, who: string): string | undefined {
    const held = this.#count(tea);
    const removed = quantity ?? held;
    if (held === 0) return `The cart has no ${tea.name}.`;
    if (removed > held) return `The cart has only ${held} × ${tea.name}.`;
    this.#quantities = { ...this.#quantities, [tea.id]: held - removed };
    this.tell(`${who} removed ${removed} × ${tea.name}.`);
    return undefined;
  }

  order(who: string): void {
    this.#quantities = {};
    this.tell(`${who} placed the order. This is a demo, so no tea will come.`);
  }

  tell(news: string): void {
    this.news = news;
    this.dispatchEvent(new Event('change'));
  }

  #count(tea: Tea): number {
    return this.#quantities[tea.id] ?? 0;
  }
}
