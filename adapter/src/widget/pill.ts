// The collapsed widget.

import type { State } from '../types';
import { element, setText, type View } from './dom';
import { statusView } from './status';
import { waitingCount } from './waiting';

export function pillView(expand: () => void): View<State> {
  const status = statusView();
  const waiting = element('span', { class: 'count' });
  const node = element(
    'button',
    { type: 'button', class: 'pill', 'aria-label': 'Open Tabwire', 'aria-describedby': 'summary' },
    'Tabwire',
    element('span', { id: 'summary' }, status.node, waiting),
  );
  node.addEventListener('click', expand);
  return {
    node,
    update(state) {
      const count = waitingCount(state);
      status.update(state);
      status.node.hidden = count > 0;
      waiting.hidden = count === 0;
      setText(waiting, `${count} waiting`);
    },
  };
}
