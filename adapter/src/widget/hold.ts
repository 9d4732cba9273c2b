// The card of a room that is held: may its people go on?

import type { Handle, State } from '../types';
import { button } from './button';
import { element, setText, type View } from './dom';
import { markedName } from './text';

const MAX_NAMES = 3;
const CAUSES = {
  away: 'This tab has been on another page.',
  password: 'A password was entered in this tab.',
  moved: 'This tab has gone to another page.',
  other_tab: 'There was a sign-in or sign-out on this site.',
};

export const HOLD_QUESTION = 'May they go on using this page?';

export function holdView(handle: Handle): View<State> {
  const [cause, who] = [element('p'), element('p')];
  const node = element(
    'div',
    { class: 'card', role: 'group', 'aria-label': HOLD_QUESTION },
    element('strong', {}, HOLD_QUESTION),
    who,
    cause,
    element(
      'div',
      { class: 'answers' },
      button({ label: 'Remove them', run: () => handle.revoke('*', { closeInvite: true }) }),
      button({ label: 'Go on', grants: true, run: () => handle.goOn() }),
    ),
  );
  return {
    node,
    update(state) {
      node.hidden = !state.held;
      if (!state.held) return;
      setText(cause, `${CAUSES[state.held]} If they go on, they act as whoever is signed in now.`);
      setText(who, `On hold: ${names(state)}.`);
    },
  };
}

function names({ roster, invites, agents }: State): string {
  const all = roster.slice(0, MAX_NAMES).map(markedName);
  if (roster.length > MAX_NAMES) all.push(`${roster.length - MAX_NAMES} more`);
  if (invites.length + agents.length > 0) all.push('anyone with an invite');
  return new Intl.ListFormat('en').format(all) || 'everyone';
}
