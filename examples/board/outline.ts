import type { Board } from './board';
import { element, setText } from './dom';
import type { Item } from './item';

function describe(item: Item, board: Board): string {
  if (item.shape !== 'arrow') return `${item.label} (${item.color} ${item.shape})`;
  const ends = `Arrow from ${board.find(item.from).label} to ${board.find(item.to).label}`;
  return item.label ? `${ends}: ${item.label}` : ends;
}

/** Offers the board to screen readers, as a hidden list and a line that announces the latest change. */
export function showOutline(board: Board): void {
  const list = element('#outline', HTMLUListElement);
  const announcement = element('#announcement', HTMLElement);

  const update = (): void => {
    const { items, highlighted } = board;
    // Items are only appended or cleared. Existing rows stay, so that a reader keeps their place.
    const added = items.slice(list.childElementCount).map((item) => describe(item, board));
    list.append(...added.map((textContent) => Object.assign(document.createElement('li'), { textContent })));
    if (added.length > 0) {
      setText(announcement, `Added: ${added.join('; ')}`);
    } else if (highlighted) {
      setText(announcement, `Highlighted: ${describe(board.find(highlighted), board)}`);
    } else if (items.length < list.childElementCount) {
      list.replaceChildren();
      setText(announcement, 'The board was cleared.');
    }
  };
  board.addEventListener('change', update);
  update();
  announcement.replaceChildren();
}
