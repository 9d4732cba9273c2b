// The open widget: a fixed header over the sections, which scroll.

import type { Handle, State } from '../types';
import { activityView } from './activity';
import { switchingButton } from './button';
import { element, setText, type View } from './dom';
import { pairingView } from './pairing';
import { rosterView } from './roster';
import { statusView } from './status';
import { reveal } from './text';
import { waitingCount, waitingView } from './waiting';

export function panelView(handle: Handle, collapse: () => void): View<State> {
  const status = statusView();
  const pause = switchingButton();
  const collapseButton = element('button', {
    type: 'button',
    class: 'quiet collapse',
    'aria-label': 'Collapse',
    title: 'Collapse',
  });
  collapseButton.addEventListener('click', collapse);
  const sections = [
    banner('error', (state) => state.error),
    banner('notice', (state) => state.notice),
    banner('notice', (state) => (state.paused ? 'All calls are refused until you resume.' : null)),
    waitingView(handle),
    pairingView(handle),
    rosterView(handle),
    activityView(),
  ];
  const body = element('div', { class: 'body' }, ...sections.map((section) => section.node));
  const header = element(
    'div',
    { class: 'header' },
    element('h2', {}, 'Tabwire'),
    status.node,
    pause.node,
    collapseButton,
  );
  let someoneWaited = false;

  return {
    node: element(
      'div',
      { class: 'panel', tabindex: '-1', role: 'group', 'aria-label': 'Tabwire panel' },
      header,
      body,
    ),
    update(state) {
      for (const view of [status, ...sections]) view.update(state);
      pause.update(
        state.paused
          ? { label: 'Resume', grants: true, run: () => handle.pause(false) }
          : { label: 'Pause', run: () => handle.pause(true) },
      );
      // Only the first card scrolls into view: a later one must not pull away the one being read.
      const someoneWaits = waitingCount(state) > 0;
      if (someoneWaits && !someoneWaited) body.scrollTop = 0;
      someoneWaited = someoneWaits;
    },
  };
}

function banner(look: string, messageOf: (state: State) => string | null): View<State> {
  const node = element('p', { class: `banner ${look}` });
  return {
    node,
    update(state) {
      const message = messageOf(state);
      node.hidden = !message;
      setText(node, reveal(message ?? ''));
    },
  };
}
