// The collapsed widget.

import type { State } from '../types';
import { element, setText, type View } from './dom';
import { offersRecord, sessionWarning } from './room';
import { statusView } from './status';
import { waitingLabel } from './waiting';

export function pillView(expand: () => void): View<State> {
  const status = statusView();
  const waiting = element('span', { class: 'count' });
  const warning = element('span', { class: 'warn' });
  const node = element(
    'div',
    { class: 'pill' },
    element(
      'button',
      { type: 'button', 'aria-label': 'Open Tabwire', 'aria-describedby': 'summary' },
      'Tabwire',
    ),
    element('span', { id: 'summary', class: 'buttons' }, status.node, warning, waiting),
  );
  node.addEventListener('click', expand);
  return {
    node,
    update(state) {
      status.update(state);
      setText(waiting, waitingLabel(state));
      setText(warning, sessionWarning(state) ?? (offersRecord(state) ? 'Record not saved' : ''));
      waiting.hidden = !waiting.textContent;
      warning.hidden = !warning.textContent;
      status.node.hidden = !waiting.hidden || !warning.hidden;
    },
  };
}
