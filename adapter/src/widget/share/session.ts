// Starts a session, and controls the one that runs.

import type { Policy, Result } from '../../types';
import type { Context } from '../context';
import { ARMED, button, choice, copyable, field, removalButton } from '../controls';
import { h, type View } from '../dom';
import { joinedCount } from '../room';
import { reveal, timeLeft } from '../text';
import { alert, labelField, numberField, Request } from './form';
import { projectorView } from './projector';

/** From the narrowest. */
const PROPOSERS = [
  ['off', 'proposersNobody'],
  ['members', 'proposersMembers'],
  ['all', 'proposersAll'],
] as const;

/** What the operator has entered. It outlasts a session, and the rest follows the policy. */
interface Draft {
  label: string;
  minutes: string;
  drivers?: string;
  observers?: string;
  proposals?: Policy['proposals'];
}

export function sessionFormView(ui: Context): View {
  const request = new Request(ui);
  const draft: Draft = { label: '', minutes: '60' };

  return () => {
    const { policy, maxObservers } = ui.state;
    const allowed = PROPOSERS.slice(0, PROPOSERS.findIndex(([it]) => it === policy.proposals) + 1);
    const proposals = (): Policy['proposals'] =>
      allowed.find(([it]) => it === draft.proposals)?.[0] ?? policy.proposals;
    const { drivers = `${policy.maxDrivers}`, observers = `${maxObservers}` } = draft;
    const start = (): Promise<Result> =>
      ui.handle.startSession({
        label: draft.label.trim() || undefined,
        lengthMinutes: Number(draft.minutes),
        drivers: Number(draft.drivers ?? drivers),
        observers: Number(draft.observers ?? observers),
        proposals: proposals(),
      });
    const proposers = allowed.map(([value, key]) => [value, ui.t(key)] as const);
    return [
      h('p.small', {}, ui.t('sessionHint')),
      request.form(
        'startSession',
        start,
        labelField(ui, draft.label, (text) => (draft.label = text), '.wide'),
        h(
          'div.numbers.wide',
          {},
          numberField(ui, 'minutes', draft.minutes, (text) => (draft.minutes = text), [30, 240]),
          numberField(ui, 'drivers', drivers, (text) => (draft.drivers = text), [1, policy.maxDrivers]),
          numberField(ui, 'watchers', observers, (text) => (draft.observers = text), [1, maxObservers]),
        ),
        allowed.length > 1 &&
          field(
            ui,
            'whoMayPropose',
            choice(proposals(), proposers, (value) => (draft.proposals = value)),
            '.wide',
          ),
      ),
    ];
  };
}

export function sessionView(ui: Context): View {
  const { handle, t } = ui;
  const renewal = new Request(ui);
  const copy = copyable(ui);
  const projector = projectorView(ui);
  /** The session that could not be extended. */
  let longestId: string | undefined;

  return () => {
    const { session } = ui.state;
    if (!session) return null;
    const { sessionId, link } = session;
    const extend = (): unknown => handle.extendSession(15) || (longestId = sessionId);
    return h(
      'div.stack.session',
      { key: sessionId },
      h(
        'div',
        {},
        h('h3.clipped', {}, reveal(session.label) || t('session')),
        h(
          'div.row.small',
          {},
          h('p', {}, t('joinedOf', { count: joinedCount(ui.state), limit: session.observers })),
          h('p.clock', { role: 'timer' }, timeLeft(ui, session.endsAt)),
        ),
      ),
      link ? copy('copyLink', link, '.clipped') : h('p.muted', {}, t('noLink')),
      h(
        'div.form',
        {},
        button(ui, 'showQr', () => (ui.layout.overlay = projector), '.primary', {
          disabled: link ? undefined : '',
        }),
        renewal.button('newLink', () => renewal.send(() => handle.renewSessionLink())),
        button(ui, 'extend', extend, '', ARMED),
        removalButton(ui, 'endSession', {
          title: () => t('endSessionTitle'),
          effect: 'endSessionEffect',
          applies: (state) => state.session?.sessionId === sessionId,
          run: () => handle.endSession(),
        }),
      ),
      renewal.failure(),
      longestId === sessionId && alert(t('sessionTooLong')),
    );
  };
}
