// The card of a room that is held: may its people go on?

import type { RosterEntry, State } from '../../types';
import type { Context } from '../context';
import { ARMED, button } from '../controls';
import { type Content, h } from '../dom';
import { markedName } from '../text';

const MAX_NAMES = 3;
const CAUSES = {
  away: 'heldAway',
  password: 'heldPassword',
  other_tab: 'heldOtherTab',
  moved: 'heldMoved',
} as const;

export function holdCard(ui: Context): Content {
  const { handle, t } = ui;
  const { held } = ui.state;
  if (!held) return null;
  const hasMoved = held === 'moved';
  return [
    h('h3', {}, t('holdTitle')),
    h('p', {}, t('heldNames', { names: names(ui) })),
    h('p.muted', {}, `${t(CAUSES[held])} ${t(hasMoved ? 'heldMovedEffect' : 'heldEffect')}`),
    h(
      'div.answers',
      {},
      button(ui, 'removeThem', () => removeHeld(ui), '.danger', ARMED),
      button(ui, 'goOn', () => handle.goOn(), '.primary', ARMED),
    ),
  ];
}

/** After a move, some may go on by themselves. */
function heldPeople({ roster }: State): readonly RosterEntry[] {
  return roster.filter(({ exempt }) => !exempt);
}

function removeHeld({ handle, state }: Context): void {
  if (state.held !== 'moved') {
    handle.revoke('*', { closeInvite: true });
    return;
  }
  for (const { userId } of heldPeople(state)) handle.revoke(userId);
  for (const { inviteId } of state.invites) handle.cancelInvite(inviteId);
  for (const { inviteId } of state.agents) handle.cancelAgent(inviteId);
}

function names(ui: Context): string {
  const { invites, agents } = ui.state;
  const roster = heldPeople(ui.state);
  const all = roster.slice(0, MAX_NAMES).map((entry) => markedName(ui, entry));
  if (roster.length > MAX_NAMES) all.push(ui.t('others', { count: roster.length - MAX_NAMES }));
  if (invites.length + agents.length > 0) all.push(ui.t('anyoneInvited'));
  return new Intl.ListFormat(ui.words.locale).format(all.map(ui.words.isolate)) || ui.t('everyone');
}
