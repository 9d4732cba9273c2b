// The session's QR over the whole window, for an audience to scan.

import type { Session, State } from '../../types';
import type { Context } from '../context';
import { button, lazyView } from '../controls';
import { h, type View } from '../dom';
import { isWatcher, joinedCount, waiting } from '../room';
import { reveal, sessionWarning } from '../text';
import type { Key } from '../words/en';

export function projectorView(ui: Context): View {
  const { t } = ui;
  const qr = lazyView(ui, async () => (await import('../qr.js')).qrCode);

  function close(): void {
    ui.layout.overlay = undefined;
    ui.redraw();
  }

  // It stops being modal whenever the widget moves in the document.
  function drawn(dialog: HTMLDialogElement): void {
    if (dialog.matches(':modal')) return;
    dialog.close();
    dialog.showModal();
  }

  return () => {
    const { state } = ui;
    const { session } = state;
    if (!session) return null;
    const link = state.link === 'linked' && session.link;
    const count = waiting(state).length;
    return h(
      'dialog.projector',
      { 'aria-labelledby': 'projected', oncancel: close, drawn },
      button(ui, 'closeQr', close, '.close'),
      link && qr(t('qrOfSession'), link),
      h(
        'div.caption',
        {},
        h('h2', { id: 'projected' }, reveal(session.label) || t('session')),
        h('p', { role: 'status' }, t(advice(state, session))),
        h('strong', {}, t('joined', { count: joinedCount(state) })),
        // The pill is behind this view, so what it would say is said here.
        h('p.warning', {}, sessionWarning(ui) ?? (count > 0 && t('waitingCount', { count }))),
        link && h('code.selectable', { translate: 'no' }, link),
      ),
    );
  };
}

function advice(state: State, session: Session): Key {
  if (state.link !== 'linked') return 'cannotJoin';
  if (!session.link) return 'noLink';
  return state.roster.filter(isWatcher).length < session.observers ? 'scanToJoin' : 'sessionFull';
}
