// What the adapter tells people, in English. The core gives only the codes, so that the widget can translate them.

const NOTICES = {
  fewer_drivers: () => "There are fewer drivers' seats now, so the last to join only observe.",
  seat_taken: (name) => `Every driver's seat is taken, so ${name} is an observer.`,
  may_not_drive: (name) => `${name} may not drive on this page, and is an observer.`,
  paused: () => 'The tab is paused. Resume it before you accept a proposal.',
  held: () => 'Let them go on before you accept a proposal.',
  write_overdue: (tool) => `The tool ${tool} never finished. Other writes now run beside it.`,
  agent_unanswered: (name) => `${name} asked to watch, and nobody answered. It can ask again.`,
  room_lost: () => 'This page was away for too long, or the relay lost it. People have to connect again.',
} satisfies Record<string, (subject: string) => string>;

const FAILURES = {
  invites_off: "policy.invites is 'off'.",
  driver_invites_off: "A driver's invite needs policy.invites to be 'all'.",
  not_linked: 'The page is not linked to the relay.',
  no_sponsor: 'A member must sponsor an invite. Pair your own client with this page first.',
  too_many_uses: "uses is more than the relay's watching seats (MAX_OBSERVERS_PER_PAGE).",
  too_many_invites: 'Ten of these are live, which is the limit. Close one first.',
  session_running: 'A session is running. End it first.',
  no_session: 'No session is running.',
  too_many_drivers: 'drivers is more than policy.maxDrivers, and a session can only narrow the policy.',
  too_many_proposers: 'proposals goes past policy.proposals, and a session can only narrow the policy.',
  too_many_observers: 'The relay has too few watching seats for observers (MAX_OBSERVERS_PER_PAGE).',
  insecure_page: 'Invites need a page on https or on localhost.',
  not_stored: 'The relay did not store it within 10 s. Try again.',
  session_not_stored: 'The relay did not store it within 10 s, so it was ended, and every invite with it.',
};

export type NoticeCode = keyof typeof NOTICES;

/** With `bad_option`, the reason names the option. */
export type FailureCode = keyof typeof FAILURES | 'bad_option';

export function noticeText(code: NoticeCode, subject: string | null): string {
  return NOTICES[code](subject ?? 'Someone');
}

export function failure(code: keyof typeof FAILURES): { ok: false; code: FailureCode; reason: string } {
  return { ok: false, code, reason: FAILURES[code] };
}
