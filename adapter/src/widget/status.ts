import type { State } from '../types';
import { element, setText, type View } from './dom';

const LINK_LABELS: Record<State['link'], string> = {
  idle: 'Not connected',
  connecting: 'Connecting',
  linked: 'Connected',
  reconnecting: 'Reconnecting',
  closed: 'Disconnected',
};

/** The link's state, as a coloured dot and a word. */
export function statusView(): View<State> {
  const node = element('span', { class: 'status' });
  return {
    node,
    update({ link, paused, held, error }) {
      const status = (paused || held) && link === 'linked' ? 'paused' : link;
      setText(node, status === 'paused' ? (held ? 'On hold' : 'Paused') : LINK_LABELS[status]);
      node.dataset.status = error ? 'error' : status;
    },
  };
}
