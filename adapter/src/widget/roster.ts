// Who is attached, and the controls over their access.

import type { Handle, RosterEntry, State } from '../types';
import { button, switchingButton } from './button';
import { disclosure } from './controls';
import { element, keyedList, setText, type View } from './dom';
import { personView } from './person';
import { hasAudience, isWatcher, mayDrive } from './room';
import { clientName, markedName, userName } from './text';

const MAX_WATCHER_ROWS = 50;

export function rosterView(handle: Handle): View<State> {
  const people = rosterList(handle);
  const watchers = watchersView(handle);
  const removeAll = button({ label: 'Remove everyone', run: () => handle.revoke('*') }, 'quiet danger');
  const node = element(
    'section',
    { class: 'roster' },
    element('div', { class: 'row' }, element('h3', {}, 'People'), removeAll),
    people.node,
    watchers.node,
  );
  return {
    node,
    update(state) {
      // The watchers' line is there before the first one comes, so that their coming moves nothing.
      watchers.node.hidden = !hasAudience(state);
      node.hidden = state.roster.length === 0 && watchers.node.hidden;
      removeAll.toggleAttribute('disabled', state.roster.length === 0);
      people.update(state.roster.filter((entry) => !isWatcher(entry)));
      watchers.update(state);
    },
  };
}

/** A count. Rows exist only while it is open, and a search reaches those past the first few. */
function watchersView(handle: Handle): View<State> {
  const title = element('span');
  const search = element('input', { placeholder: 'Find a watcher', 'aria-label': 'Find a watcher' });
  const rows = rosterList(handle);
  const note = element('p', { class: 'muted' });
  const node = disclosure('', title, search, rows.node, note);
  node.className = 'watchers';
  let inOrderOfArrival = new Map<string, RosterEntry>();
  return {
    node,
    update({ roster }) {
      const present = new Map(roster.filter(isWatcher).map((entry) => [entry.userId, entry]));
      // A key keeps its first position in a map, so a newcomer goes last however the relay sorts.
      inOrderOfArrival = new Map([...inOrderOfArrival, ...present].filter(([id]) => present.has(id)));
      setText(title, `${present.size.toLocaleString('en')} watching`);
      const sought = search.value.trim().toLowerCase();
      const found = node.open
        ? [...inOrderOfArrival.values()].filter((entry) => userName(entry).toLowerCase().includes(sought))
        : [];
      rows.update(found.slice(0, MAX_WATCHER_ROWS));
      const more = found.length - MAX_WATCHER_ROWS;
      setText(note, more > 0 ? `${more} more. Search to find them.` : found.length ? '' : 'Nobody found.');
    },
  };
}

function rosterList(handle: Handle): View<readonly RosterEntry[]> {
  return keyedList<RosterEntry>(
    element('ul'),
    (entry) => entry.userId,
    (entry) => rosterRow(handle, entry),
  );
}

function rosterRow(handle: Handle, first: RosterEntry): View<RosterEntry> {
  const { userId } = first;
  const person = personView();
  const detail = element('p', { class: 'muted clipped' });
  const changeRole = switchingButton('role');
  const revoke = button({ label: 'Revoke', run: () => handle.revoke(userId) }, 'danger');
  const revokeAndClose = button(
    { label: 'Revoke and close invite', run: () => handle.revoke(userId, { closeInvite: true }) },
    'danger',
  );
  const buttons = element('div', { class: 'buttons', role: 'group' }, changeRole.node, revoke);
  const node = isWatcher(first)
    ? element('li', {}, disclosure('watcher', person.node, detail, buttons))
    : element('li', { class: 'row' }, element('div', {}, person.node, detail), buttons);
  if (isWatcher(first)) buttons.append(revokeAndClose);
  return {
    node,
    update(entry) {
      const { state } = handle;
      const drives = entry.role === 'driver';
      person.update(entry);
      setText(detail, [drives ? 'Driver' : 'Observer', ...entry.clients.map(clientName)].join(' · '));
      detail.title = detail.textContent;
      buttons.ariaLabel = person.node.title = markedName(entry);
      revokeAndClose.hidden = ![...state.invites, ...state.agents].some(
        (it) => it.inviteId === entry.inviteId,
      );
      changeRole.node.hidden = !drives && !mayDrive(entry, state);
      changeRole.update(
        drives
          ? { label: 'Make observer', run: () => handle.setRole(userId, 'observer') }
          : { label: 'Make driver', grants: true, run: () => handle.setRole(userId, 'driver') },
      );
    },
  };
}
