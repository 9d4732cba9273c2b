// Shows either the panel or the pill, and keeps the keyboard's focus through every change.

import type { Handle, State } from '../types';
import { tabStorage } from '../util/storage';
import { element, type View } from './dom';
import { panelView } from './panel';
import { pillView } from './pill';
import { projectorView } from './projector';
import { waitingSentences } from './waiting';

const COLLAPSED_KEY = 'tabwire:collapsed';

export interface Frame extends View<State> {
  readonly header: HTMLElement;
  readonly open: boolean;
}

export function frameView(handle: Handle, root: ShadowRoot, redraw: () => void): Frame {
  const projector = projectorView();
  const panel = panelView(handle, {
    collapse: () => choose(false),
    project: () => projector.node.showModal(),
  });
  const pill = pillView(() => choose(true));
  let open = tabStorage.get(COLLAPSED_KEY) !== true;
  let knownWaits = new Set<string>();
  let hadSession = false;

  function choose(choice: boolean): void {
    open = choice;
    tabStorage.set(COLLAPSED_KEY, !choice);
    redraw();
  }

  panel.node.addEventListener('keydown', (event) => {
    if (event.key === 'Escape' && !event.isComposing) choose(false);
  });

  return {
    node: element('div', {}, panel.node, pill.node, projector.node),
    header: panel.header,
    get open() {
      return open;
    },
    update(state) {
      const justEnded = hadSession && !state.session;
      hadSession = state.session !== null;

      // Proposals can wait, so they are only counted on the pill.
      const waits = waitingSentences(state).map(([key]) => key);
      open ||= justEnded || waits.some((key) => !knownWaits.has(key));
      knownWaits = new Set(waits);

      const focused = root.activeElement;
      const section = focused?.closest<HTMLElement>('section[tabindex]');
      const shown = open ? panel : pill;
      panel.node.hidden = !open;
      pill.node.hidden = open;
      shown.update(state);
      projector.update(state);

      if (!(focused instanceof HTMLElement)) return;
      // When the focused control goes, its neighbour must not inherit the focus: it might grant.
      const fallback = open ? panel.node : pill.node.querySelector('button');
      const target = [focused, section].find((it) => it?.getClientRects().length) ?? fallback;
      if (target !== root.activeElement) target?.focus({ preventScroll: true });
    },
  };
}
