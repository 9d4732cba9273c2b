// Sessions, invites and agent tokens.

import type { Context } from '../context';
import { lazyView, titledFold } from '../controls';
import { h, type View } from '../dom';
import { unsavedRecords } from '../room';
import { agentsView, invitesView } from './invites';
import { sessionFormView, sessionView } from './session';
import css from './share.css';

export function shareView(ui: Context): View {
  const offers = lazyView(ui, async () => (await import('../records/index.js')).offersView(ui));
  const [session, sessionForm] = [sessionView(ui), sessionFormView(ui)];
  const [invites, agents] = [invitesView(ui), agentsView(ui)];
  let hasOffered = false;
  ui.addStyles(css);

  return () => {
    const { state, layout } = ui;
    hasOffered ||= unsavedRecords(state).length > 0;
    // Once its session has begun, the form has done its job.
    if (state.session && layout.isUnfolded('share', 'newSession')) layout.toggleFold('share', 'newSession');
    return [
      hasOffered && offers(),
      session(),
      state.policy.invites !== 'off' && [
        !state.session && !hasOffered && h('p.muted', {}, ui.t('shareHint')),
        h(
          'div',
          {},
          !state.session && titledFold(ui, 'share', 'newSession', sessionForm),
          titledFold(ui, 'share', 'invites', invites),
          titledFold(ui, 'share', 'agentTokens', agents),
        ),
      ],
    ];
  };
}
