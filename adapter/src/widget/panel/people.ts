// Who is connected and who is always allowed, with the controls over their access.

import type { Remembered, RosterEntry, State } from '../../types';
import type { Context } from '../context';
import { ARMED, ask, avatar, button, fold, input, person, removalButton } from '../controls';
import { type Content, h, type View } from '../dom';
import { Handover } from '../handover';
import { isWatcher } from '../room';
import { clientName, dayName, markedName, userName } from '../text';

const MAX_WATCHER_ROWS = 50;

export function peopleView(ui: Context): View {
  const { handle, t } = ui;
  const watchers = watchersView(ui);
  return () => {
    const { roster, remembered, session, invites } = ui.state;
    // The watchers' line is there before the first one comes, so that their coming moves nothing.
    const hasAudience = session !== null || invites.length > 0 || roster.some(isWatcher);
    const removal = {
      title: () => t('removeEveryoneTitle'),
      effect: 'removeEveryoneEffect',
      applies: (state: State) => state.roster.length > 0,
      run: () => handle.revoke('*'),
    } as const;
    return [
      roster.length === 0 && h('p.empty', {}, t('nobody')),
      h(
        'ul',
        {},
        roster.filter((entry) => !isWatcher(entry)).map((entry) => seatRow(ui, entry)),
      ),
      hasAudience && watchers(),
      remembered.length > 0 && [
        h('h3.heading', {}, t('remembered')),
        h(
          'ul',
          {},
          remembered.map((entry) => rememberedRow(ui, entry)),
        ),
      ],
      roster.length > 0 && removalButton(ui, 'removeEveryone', removal, '.quiet.last'),
    ];
  };
}

/** A count. Rows exist only while it is open, and a search reaches those past the first few. */
function watchersView(ui: Context): View {
  const { t } = ui;
  let inOrderOfArrival = new Map<string, RosterEntry>();
  let sought = '';

  const list: View = () => {
    const matches = (entry: RosterEntry): boolean =>
      userName(entry).toLowerCase().includes(sought.trim().toLowerCase());
    const found = [...inOrderOfArrival.values()].filter(matches);
    const more = found.length - MAX_WATCHER_ROWS;
    const rows = found.slice(0, MAX_WATCHER_ROWS).map((entry) => {
      const content: View = () => [seatDetail(ui, entry), seatButtons(ui, entry)];
      return h(
        'li',
        { key: entry.userId },
        fold(ui, 'watcher', entry.userId, person(ui, entry), content, { 'data-name': userName(entry) }),
      );
    });
    return [
      input(sought, (text) => (sought = text), {
        placeholder: t('findWatcher'),
        'aria-label': t('findWatcher'),
      }),
      h('ul.watchers', {}, rows),
      more > 0 && h('p.small', {}, t('moreWatchers', { count: more })),
      found.length === 0 && h('p.small', {}, t('nobodyFound')),
    ];
  };

  return () => {
    const present = new Map(ui.state.roster.filter(isWatcher).map((entry) => [entry.userId, entry]));
    // A key keeps its first position in a map, so a newcomer goes last however the relay sorts.
    inOrderOfArrival = new Map([...inOrderOfArrival, ...present].filter(([id]) => present.has(id)));
    return fold(ui, 'people', 'watchers', t('watching', { count: present.size }), list, {
      'data-name': `${present.size} watching`,
    });
  };
}

function seatRow(ui: Context, entry: RosterEntry): Content {
  return h(
    'li.seat',
    { key: entry.userId },
    avatar(entry.name),
    h('div', {}, person(ui, entry), seatDetail(ui, entry)),
    seatButtons(ui, entry),
  );
}

function seatDetail({ t }: Context, { role, driving, clients }: RosterEntry): Content {
  const access = t(role === 'observer' && driving === 'forbidden' ? 'observerOnly' : role);
  const names = clients.map(clientName);
  return h(
    'p.small.clipped',
    { title: names.join('\n') },
    access,
    names.map((name) => [' · ', h('bdi', {}, name)]),
  );
}

function seatButtons(ui: Context, entry: RosterEntry): Content {
  const { handle, state, t } = ui;
  const { userId, role, driving } = entry;
  const applies = ({ roster }: State): boolean => roster.some((it) => it.userId === userId);
  const title = (): string => t('revokeTitle', { name: markedName(ui, entry) });
  const hasLiveInvite = [...state.invites, ...state.agents].some((it) => it.inviteId === entry.inviteId);
  const isRemembered = state.remembered.some((it) => it.userId === userId);

  function makeDriver(): void {
    if (driving === 'taken') offerHandover(ui, entry);
    else handle.setRole(userId, 'driver');
  }

  return h(
    'div.buttons',
    { role: 'group', 'aria-label': markedName(ui, entry) },
    role === 'driver'
      ? button(ui, 'makeObserver', () => handle.setRole(userId, 'observer'))
      : driving !== 'forbidden' && button(ui, 'makeDriver', makeDriver, '', ARMED),
    removalButton(ui, 'revoke', {
      title,
      effect: isRemembered ? 'forgetEffect' : 'revokeEffect',
      applies,
      run: () => handle.revoke(userId),
    }),
    hasLiveInvite &&
      removalButton(ui, 'revokeAndClose', {
        title,
        effect: 'revokeAndCloseEffect',
        applies,
        run: () => handle.revoke(userId, { closeInvite: true }),
      }),
  );
}

function offerHandover(ui: Context, entry: RosterEntry): void {
  const { userId } = entry;
  const handover = new Handover(ui);
  const handOver = (): boolean => ui.handle.setRole(userId, 'driver', handover.options);
  ask(
    ui,
    ({ roster }) =>
      roster.some((it) => it.userId === userId && it.role === 'observer' && it.driving === 'taken'),
    () => ui.t('handOverTitle', { name: markedName(ui, entry) }),
    () => [handover.view(), h('p.muted', {}, handover.effect)],
    () => button(ui, 'handOver', handOver, '.primary', { ...ARMED, 'aria-description': handover.effect }),
  );
}

function rememberedRow(ui: Context, entry: Remembered): Content {
  const { userId, role, lastUsedAt } = entry;
  const name = userName(entry);
  return h(
    'li.row',
    { key: userId },
    h(
      'div',
      {},
      person(ui, { ...entry, kind: 'member' }),
      h('p.small', {}, `${ui.t(role)} · ${ui.t('lastUsed', { day: dayName(ui, lastUsedAt) })}`),
    ),
    h(
      'div',
      { role: 'group', 'aria-label': name },
      removalButton(ui, 'forget', {
        title: () => ui.t('forgetTitle', { name }),
        effect: 'forgetEffect',
        applies: ({ remembered }) => remembered.some((it) => it.userId === userId),
        run: () => ui.handle.forget(userId),
      }),
    ),
  );
}
