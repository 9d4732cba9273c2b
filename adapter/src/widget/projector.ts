// The session's QR over the whole window, for an audience to scan.

import type { State } from '../types';
import { button } from './button';
import { qrView } from './controls';
import { element, setText, type View } from './dom';
import { joinedCount, sessionWarning } from './room';
import { NO_LINK } from './session';
import { reveal } from './text';
import { waitingLabel } from './waiting';

export interface Projector extends View<State> {
  readonly node: HTMLDialogElement;
}

export function projectorView(): Projector {
  const qr = qrView('QR code of the session');
  const label = element('h2', { id: 'projected' });
  const hint = element('p');
  const joined = element('strong');
  const link = element('code', { class: 'secret', translate: 'no' });
  const alert = element('p', { class: 'warn' });
  // A modal dialog closes on Escape, and gives the focus back.
  const node: HTMLDialogElement = element(
    'dialog',
    { 'aria-labelledby': 'projected' },
    button({ label: 'Close QR', run: () => node.close() }),
    qr.node,
    element('div', {}, label, hint, joined, alert, link),
  );
  return {
    node,
    update(state) {
      const { session } = state;
      qr.update(session?.link ?? '');
      setText(link, session?.link ?? '');
      if (!session) {
        node.close();
        return;
      }
      setText(label, reveal(session.label) || 'Session');
      setText(hint, session.link ? 'Scan to join' : NO_LINK);
      setText(joined, `${joinedCount(state)} joined`);
      // The panel is hidden behind this view, so what it would say is said here.
      setText(alert, sessionWarning(state) ?? waitingLabel(state));
    },
  };
}
