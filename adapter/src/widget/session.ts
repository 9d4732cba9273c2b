// Starts a session, and controls the one that runs.

import type { Handle, Policy, Result, State } from '../types';
import { button } from './button';
import {
  askingButton,
  buttons,
  choice,
  copyButton,
  disclosure,
  failureView,
  field,
  form,
  labelInput,
  numberInput,
} from './controls';
import { element, setText, type View } from './dom';
import { joinedCount } from './room';
import { reveal, timeLeft } from './text';

export const NO_LINK = 'The link is used up or closed.';

export function sessionFormView(handle: Handle): View<State> {
  const label = labelInput();
  const length = numberInput(30, 240, 60);
  const drivers = numberInput(1);
  const observers = numberInput(1);
  const proposals = choice({ off: 'Nobody', members: 'Members', all: 'Members and guests' }, 'off');
  const proposalsField = field('Who may propose changes', proposals, 'wide');
  let allowed: Policy['proposals'] = 'off';

  function start(): Promise<Result> {
    return handle.startSession({
      label: label.value.trim() || undefined,
      lengthMinutes: length.valueAsNumber,
      drivers: drivers.valueAsNumber,
      observers: observers.valueAsNumber,
      proposals: proposals.value,
    });
  }

  const numbers = [field('Minutes', length), field('Drivers', drivers), field('Watchers', observers)];
  const node = disclosure(
    'share',
    'New session',
    element('p', { class: 'muted' }, 'One QR lets a group watch. At the end, all guests are out.'),
    form(
      'Start session',
      start,
      field('Label', label, 'wide'),
      element('div', { class: 'row wide' }, ...numbers),
      proposalsField,
    ),
  );
  return {
    node,
    update({ session, policy, maxObservers }) {
      node.hidden = session !== null;
      // A session narrows the policy, which must not become the next one's limit.
      if (session) return;
      drivers.max = drivers.defaultValue = `${policy.maxDrivers}`;
      observers.max = observers.defaultValue = `${maxObservers}`;
      proposalsField.hidden = policy.proposals === 'off';
      if (allowed === policy.proposals) return;
      proposals.value = allowed = policy.proposals;
      for (const option of proposals.options) option.disabled = option.index > proposals.selectedIndex;
    },
  };
}

export function sessionView(handle: Handle, project: () => void): View<State> {
  const label = element('h3', { class: 'clipped title' });
  const clock = element('span', { class: 'clock', role: 'timer' });
  const joined = element('span');
  const link = element('code', { class: 'secret clipped muted', translate: 'no' });
  const status = element('span', { role: 'status' });
  const failure = failureView();
  const needLink = [button({ label: 'Show QR', run: project }), copyButton('Copy link', link, status)];
  const extend = (): void =>
    failure.update(handle.extendSession(15) ? '' : 'A session lasts 240 minutes at most.');
  const node = element(
    'section',
    { class: 'stack' },
    element('div', { class: 'row' }, label, clock),
    element('p', { class: 'row muted' }, joined, status),
    link,
    buttons(
      ...needLink,
      askingButton('New link', failure, () => handle.renewSessionLink()),
    ),
    buttons(
      button({ label: 'Add 15 minutes', grants: true, run: extend }),
      button({ label: 'End session', run: () => handle.endSession() }, 'danger'),
    ),
    failure.node,
  );
  return {
    node,
    update(state) {
      const { session } = state;
      const shownLink = session?.link ?? NO_LINK;
      if (link.textContent !== shownLink) setText(status, '');
      setText(link, shownLink);
      node.hidden = !session;
      if (!session) {
        failure.update('');
        return;
      }
      setText(label, reveal(session.label) || 'Session');
      setText(clock, timeLeft(session.endsAt));
      setText(joined, `${joinedCount(state)} of ${session.observers} joined`);
      for (const control of needLink) control.toggleAttribute('disabled', !session.link);
    },
  };
}
