// The cards for people who wait for an answer: a room that is held, requests to attach, and consequential calls.

import type { Caller, Handle, PendingConfirm, PendingRequest, Proposal, Role, State } from '../types';
import { button } from './button';
import { element, keyedList, setText, type View } from './dom';
import { HOLD_QUESTION, holdView } from './hold';
import { personView } from './person';
import { mayDrive } from './room';
import { clientName, markedName, reveal, timeLeft } from './text';

const HOW_THEY_CAME = {
  code: '',
  invite: ', with an invite',
  agent_token: ', with an agent token',
  page_token: '',
};

export function waitingView(handle: Handle): View<State> {
  const hold = holdView(handle);
  const requests = keyedList<PendingRequest>(
    element('div'),
    (request) => request.requestId,
    (request) => requestCard(handle, request),
  );
  const prompts = keyedList<PendingConfirm>(
    element('div'),
    (prompt) => prompt.callId,
    (prompt) => promptCard(handle, prompt),
  );
  return {
    node: element('div', {}, hold.node, requests.node, prompts.node),
    update(state) {
      hold.update(state);
      requests.update(state.pendingRequests);
      prompts.update(state.pendingConfirms);
    },
  };
}

export function waitingCount(state: State): number {
  return (state.held ? 1 : 0) + state.pendingRequests.length + state.pendingConfirms.length;
}

/** All that waits for the operator, in two words, or '' if nothing does. */
export function waitingLabel(state: State): string {
  const [people, proposals] = [waitingCount(state), state.proposals.length];
  if (people > 0) return `${people + proposals} waiting`;
  return proposals > 0 ? `${proposals} proposal${proposals > 1 ? 's' : ''}` : '';
}

/** One sentence for each person who waits, under a key that lasts as long as the wait. */
export function waitingSentences(state: State): [key: string, sentence: string][] {
  const hold: [string, string][] = state.held ? [['hold', `Calls are on hold. ${HOLD_QUESTION}`]] : [];
  return [
    ...hold,
    ...state.pendingRequests.map((it): [string, string] => [`request ${it.requestId}`, describeRequest(it)]),
    ...state.pendingConfirms.map((it): [string, string] => [`prompt ${it.callId}`, describePrompt(it)]),
  ];
}

function describeRequest({ user, via }: PendingRequest): string {
  return `${via === 'page_token' ? 'Your own agent' : markedName(user)} asks to use this page${HOW_THEY_CAME[via]}`;
}

function describePrompt({ caller, tool }: PendingConfirm): string {
  return `${markedName(caller)} asks to run ${reveal(tool)}`;
}

function requestCard(handle: Handle, request: PendingRequest): View<PendingRequest> {
  const { requestId, user, via, client } = request;
  const asks =
    via === 'page_token'
      ? [element('strong', {}, 'Your own agent'), ', signed in as you, asks to use this page.']
      : [`Asks to use this page${HOW_THEY_CAME[via]}.`];
  const allow = (role: Role): HTMLElement =>
    button(
      { label: `Allow as ${role}`, grants: true, run: () => handle.approve(requestId, role) },
      'primary',
    );
  const deny = button({ label: 'Deny', run: () => handle.deny(requestId) });
  const allowDriver = allow('driver');
  const aboutDrivers = element('span', {}, ' A driver can also make changes.');
  const view = card(
    describeRequest(request),
    { ...user, client },
    element('p', {}, ...asks, ' An observer can only read.', aboutDrivers),
    // The refusal comes first, so that it is the first button a keyboard reaches.
    element('div', { class: 'answers' }, deny, allow('observer'), allowDriver),
  );
  return {
    node: view.node,
    update(current) {
      view.update(current);
      allowDriver.hidden = aboutDrivers.hidden = !mayDrive(user, handle.state);
      deny.classList.toggle('wide', !allowDriver.hidden);
    },
  };
}

function promptCard(handle: Handle, prompt: PendingConfirm): View<PendingConfirm> {
  const { callId } = prompt;
  return callCard(
    describePrompt(prompt),
    'Asks to run ',
    prompt,
    button({ label: "Don't run", run: () => handle.confirm(callId, false) }),
    button({ label: 'Run it', grants: true, run: () => handle.confirm(callId, true) }, 'primary'),
  );
}

/** Who wants which tool to run, and with what arguments, above the operator's `answers`. */
export function callCard(
  label: string,
  lead: string,
  call: PendingConfirm | Proposal,
  ...answers: Node[]
): View<{ expiresAt: number }> {
  // Never cut: the operator must be able to read all that they approve.
  const text = element(
    'pre',
    { tabindex: '0', role: 'group', 'aria-label': 'Arguments' },
    reveal(call.arguments),
  );
  const more = element(
    'p',
    { class: 'muted' },
    `Scroll to read all ${call.arguments.length.toLocaleString('en')} characters.`,
  );
  const view = card(
    label,
    call.caller,
    element('p', {}, lead, element('code', {}, reveal(call.tool))),
    text,
    more,
    element('div', { class: 'answers' }, ...answers),
  );
  return {
    node: view.node,
    update(current) {
      view.update(current);
      more.hidden = text.scrollHeight <= text.clientHeight;
    },
  };
}

function card(label: string, caller: Caller, ...content: Node[]): View<{ expiresAt: number }> {
  const person = personView();
  person.update(caller);
  const clock = element('span', { class: 'clock', role: 'timer' });
  const client = caller.client
    ? [element('bdi', {}, clientName(caller.client)), ' (unverified)']
    : ['Unnamed client'];
  return {
    node: element(
      'div',
      { class: 'card', role: 'group', 'aria-label': label },
      element('div', { class: 'row' }, person.node, clock),
      element('p', { class: 'client muted' }, ...client),
      ...content,
    ),
    update: ({ expiresAt }) => setText(clock, timeLeft(expiresAt)),
  };
}
