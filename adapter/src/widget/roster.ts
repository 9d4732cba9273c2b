// Who is attached, and the controls over their access.

import type { Handle, RosterEntry, State } from '../types';
import { button, switchingButton } from './button';
import { element, keyedList, setText, type View } from './dom';
import { personView } from './person';
import { clientName, userName } from './text';

export function rosterView(handle: Handle): View<State> {
  const people = keyedList<RosterEntry>(
    element('ul'),
    (entry) => entry.userId,
    (entry) => rosterRow(handle, entry.userId),
  );
  const removeAll = button({ label: 'Remove everyone', run: () => handle.revoke('*') }, 'quiet danger');
  const node = element(
    'section',
    { class: 'roster' },
    element('div', { class: 'row' }, element('h3', {}, 'People'), removeAll),
    people.node,
  );
  return {
    node,
    update({ roster }) {
      node.hidden = roster.length === 0;
      people.update(roster);
    },
  };
}

function rosterRow(handle: Handle, userId: string): View<RosterEntry> {
  const person = personView();
  const detail = element('p', { class: 'muted clipped' });
  const changeRole = switchingButton();
  const revoke = button({ label: 'Revoke', run: () => handle.revoke(userId) }, 'danger');
  const buttons = element('div', { class: 'buttons', role: 'group' }, changeRole.node, revoke);
  return {
    node: element('li', { class: 'row' }, element('div', {}, person.node, detail), buttons),
    update(entry) {
      const drives = entry.role === 'driver';
      person.update(entry);
      setText(detail, [drives ? 'Driver' : 'Observer', ...entry.clients.map(clientName)].join(' · '));
      detail.title = detail.textContent;
      buttons.ariaLabel = person.node.title = userName(entry);
      changeRole.update(
        drives
          ? { label: 'Make observer', run: () => handle.setRole(userId, 'observer') }
          : { label: 'Make driver', grants: true, run: () => handle.setRole(userId, 'driver') },
      );
    },
  };
}
