// Shows either the panel or the pill, and keeps the keyboard's focus through every change.

import type { Handle, State } from '../types';
import { element, type View } from './dom';
import { panelView } from './panel';
import { pillView } from './pill';
import { waitingSentences } from './waiting';

const COLLAPSED_KEY = 'tabwire:collapsed';

export interface Frame extends View<State> {
  readonly open: boolean;
}

export function frameView(handle: Handle, root: ShadowRoot, redraw: () => void): Frame {
  const panel = panelView(handle, () => choose(false));
  const pill = pillView(() => choose(true));
  let open = !wasCollapsed();
  let knownWaits = new Set<string>();

  function choose(choice: boolean): void {
    open = choice;
    rememberCollapsed(!choice);
    redraw();
  }

  panel.node.addEventListener('keydown', (event) => {
    if (event.key === 'Escape') choose(false);
  });

  return {
    node: element('div', {}, panel.node, pill.node),
    get open() {
      return open;
    },
    update(state) {
      const waits = waitingSentences(state).map(([key]) => key);
      open ||= waits.some((key) => !knownWaits.has(key));
      knownWaits = new Set(waits);

      const focused = root.activeElement;
      const shown = open ? panel : pill;
      panel.node.hidden = !open;
      pill.node.hidden = open;
      shown.update(state);

      if (!(focused instanceof HTMLElement)) return;
      // When the focused control goes, its neighbour must not inherit the focus: it might grant.
      const target = focused.getClientRects().length > 0 ? focused : shown.node;
      if (target !== root.activeElement) target.focus({ preventScroll: true });
    },
  };
}

function wasCollapsed(): boolean {
  try {
    return sessionStorage.getItem(COLLAPSED_KEY) === 'true';
  } catch {
    return false;
  }
}

function rememberCollapsed(collapsed: boolean): void {
  try {
    sessionStorage.setItem(COLLAPSED_KEY, String(collapsed));
  } catch {
    // Where storage is blocked, the choice lasts until the next load.
  }
}
