// The open widget: a fixed header over the sections, which scroll.

import type { Handle, State } from '../types';
import { activityView } from './activity';
import { button, iconButton, switchingButton } from './button';
import { element, setText, type View } from './dom';
import { pairingView } from './pairing';
import { proposalsView } from './proposals';
import { recordOffers } from './record';
import { hasAudience, sessionWarning } from './room';
import { rosterView } from './roster';
import { sessionView } from './session';
import { shareView } from './share';
import { statusView } from './status';
import { elementInUse, keepInPosition } from './scroll-anchor';
import { reveal } from './text';
import { waitingCount, waitingLabel, waitingView } from './waiting';

/** What the panel asks of the frame around it. */
export interface FrameActions {
  readonly collapse: () => void;
  readonly project: () => void;
}

export function panelView(handle: Handle, frame: FrameActions): View<State> & { header: HTMLElement } {
  const status = statusView();
  const pause = switchingButton();
  const waiting = button({ label: '', run: () => body.scrollTo(0, 0) }, 'count primary');
  const warning = banner('notice', sessionWarning);
  const offer = recordOffers(handle);
  const sections = [
    banner('error', (state) => state.error),
    banner('notice', (state) => state.notice),
    banner('notice', (state) => (state.paused ? 'All calls are refused until you resume.' : null)),
    waitingView(handle),
    offer,
    proposalsView(handle),
    sessionView(handle, frame.project),
    pairingView(handle),
    rosterView(handle),
    shareView(handle),
    activityView(),
  ];
  const body = element('div', { class: 'body' }, ...sections.map((section) => section.node));
  const header = element(
    'div',
    { class: 'header' },
    element('h2', {}, 'Tabwire'),
    status.node,
    waiting,
    pause.node,
    iconButton('Collapse', '', frame.collapse),
  );
  const node = element(
    'div',
    { class: 'panel', tabindex: '-1', role: 'group', 'aria-label': 'Tabwire panel' },
    header,
    warning.node,
    body,
  );
  let cardsBefore: boolean[] = [];

  const releaseHeight = (): string => (node.style.height = '');
  // What the operator asked for is scrolled into view: a line that opens, or a secret, whose card takes the focus.
  node.addEventListener('toggle', releaseHeight, true);
  node.addEventListener('focusin', () => body.querySelector('.card:focus') && releaseHeight());

  function draw(state: State): void {
    for (const view of [status, warning, ...sections]) view.update(state);
    pause.update(
      state.paused
        ? { label: 'Resume', grants: true, run: () => handle.pause(false) }
        : { label: 'Pause', run: () => handle.pause(true) },
    );
  }

  return {
    node,
    header,
    update(state) {
      const changesOften = hasAudience(state) || state.policy.proposals !== 'off';
      const anchor = changesOften ? elementInUse(node) : undefined;
      node.classList.toggle('steady', changesOften);
      if (anchor) keepInPosition(anchor, node, body, () => draw(state));
      else {
        releaseHeight();
        draw(state);
      }

      // A card that came while the operator was busy below is out of sight, and this count leads to it.
      const count = waitingCount(state) + state.proposals.length;
      waiting.hidden = !changesOften || count === 0;
      waiting.ariaLabel = waiting.title = `Show ${waitingLabel(state)}`;
      setText(waiting, `${count}`);

      // Only the first card of a kind scrolls into view: a later one must not pull away the one being read.
      const cards = [
        !offer.node.hidden,
        state.session !== null,
        waitingCount(state) > 0,
        state.proposals.length > 0,
      ];
      const [ended, started, ...arrived] = cards.map((shown, kind) => shown && !cardsBefore[kind]);
      if (ended || started || (!anchor && arrived.includes(true))) body.scrollTop = 0;
      cardsBefore = cards;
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
