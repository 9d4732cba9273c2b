import type { Cart } from './cart.js';
import { price, TEAS } from './teas.js';

function make(tag: string, ...children: (Node | string)[]): HTMLElement {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

export function fill(id: string, ...children: (Node | string)[]): void {
  document.getElementById(id)?.replaceChildren(...children);
}

function button(text: string, label: string, action: () => void): HTMLElement {
  const node = make('button', text);
  node.ariaLabel = label;
  node.addEventListener('click', action);
  return node;
}

export function showShop(cart: Cart): void {
  const cards = TEAS.map((tea) => {
    const add = button('Add', `Add ${tea.name}`, () => cart.tell(cart.add(tea, 1, 'You') ?? cart.news));
    return make('li', make('h3', tea.name), make('p', tea.note), make('div', price(tea.cents), add));
  });
  fill('teas', ...cards);

  const order = button('Place order', 'Place order', () => cart.order('You'));
  const draw = (): void => {
    const section = document.getElementById('cart');
    const hadFocus = section?.contains(document.activeElement);
    const lines = cart.lines.map(({ tea, quantity }) => {
      const remove = button('Remove', `Remove ${tea.name}`, () => void cart.remove(tea, undefined, 'You'));
      return make('li', make('span', `${quantity} × ${tea.name}`), price(tea.cents * quantity), remove);
    });
    fill('lines', ...lines);
    fill('total', ...(lines.length ? [make('strong', `Total ${price(cart.cents)}`), order] : ['Empty']));
    fill('news', cart.news);
    // The button that had the keyboard is gone.
    if (hadFocus) section?.focus();
  };
  cart.addEventListener('change', draw);
  draw();
}
