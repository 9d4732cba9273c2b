// One collapsed section that holds sessions, invites, agent tokens and the record.

import type { Handle, State } from '../types';
import { disclosure } from './controls';
import { element, type View } from './dom';
import { agentsView, invitesView } from './invites';
import { recordSection } from './record';
import { sessionFormView } from './session';

export function shareView(handle: Handle): View<State> {
  const newSession = sessionFormView(handle);
  const parts = [newSession, invitesView(handle), agentsView(handle)];
  const share = disclosure('', 'Share', ...parts.map((part) => part.node));
  const record = recordSection(handle);
  const node = element('section', { class: 'folded' }, share);
  return {
    node,
    update(state) {
      share.hidden = state.policy.invites === 'off';
      // A page that shares nothing still keeps a record.
      const home = share.hidden ? node : share;
      if (record.node.parentNode !== home) home.append(record.node);
      // Once its session has begun, the form has done its job.
      if (state.session && !newSession.node.hidden) share.open = false;
      for (const part of [...parts, record]) part.update(state);
    },
  };
}
