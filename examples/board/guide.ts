import type { State } from '../../adapter/src/types';
import type { Board } from './board';
import { element, setText } from './dom';

const NO_CODE = 'XXXXX-XXXXX';
const COPIED_MS = 1500;

/** The step of the card that the person is at, and the button that it asks for, if that is in the widget now. */
function progressOf({ roster, pendingRequests }: State): { step: number; button?: string } {
  if (roster.some(({ role }) => role === 'driver')) return { step: 2 };
  if (pendingRequests.length > 0) return { step: 1, button: 'Allow as driver' };
  return roster.length > 0 ? { step: 1, button: 'Make driver' } : { step: 0 };
}

export function showProgress(state: State): void {
  for (const slot of document.querySelectorAll('.pairing-code'))
    setText(slot, state.pairing?.code ?? NO_CODE);
  const { step, button = 'Allow as driver' } = progressOf(state);
  document.querySelectorAll('#steps > li').forEach((item, index) => {
    item.classList.toggle('done', index < step);
    item.ariaCurrent = index === step ? 'step' : null;
  });
  setText(element('#button-name', HTMLElement), button);
  setText(
    element('#button-place', HTMLElement),
    button === 'Make driver'
      ? 'An observer can only look. The button is in the widget, under People.'
      : "Your client's request appears in the widget.",
  );
  setText(element('#problem', HTMLElement), state.error ?? '');
}

async function copy(button: Element, source: Element): Promise<void> {
  try {
    await navigator.clipboard.writeText(source.textContent.replace(/\s+/g, ' ').trim());
    setText(button, 'Copied');
    setTimeout(() => setText(button, 'Copy'), COPIED_MS);
  } catch {
    // Without the clipboard, the person can still copy a selection.
    getSelection()?.selectAllChildren(source);
  }
}

/** The getting-started card. It shows only on an empty board. */
export function showGuide(board: Board): void {
  const guide = element('#guide', HTMLElement);
  const update = (): void => {
    guide.inert = board.items.length > 0;
  };
  board.addEventListener('change', update);
  update();

  for (const button of guide.querySelectorAll('button')) {
    const source = button.previousElementSibling;
    if (source) button.addEventListener('click', () => void copy(button, source));
  }
}
