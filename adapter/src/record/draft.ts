import type { RosterEntry, User } from '../people.js';
import type { CallNote, ProposalNote, RecordNote } from './note.js';
import type { SessionRecord } from './types.js';

type Writable<T> = { -readonly [Key in keyof T]: Writable<T[Key]> };

/** A record that is still being written. It is plain data, so that it can be stored. */
export interface Draft extends Writable<SessionRecord> {
  /** The ids that were dropped last, so that a second note about one is not counted again. */
  lastDropped: Record<List, string[]>;
  /** It was saved as it is now. */
  saved?: boolean;
  /** Only this account is shown it. Empty or absent, any is. */
  account?: string;
}

const FORMAT = 'tabwire.session-record';
const LIMITS = { attachments: 500, calls: 5000, proposals: 1000 };
const LISTS = Object.keys(LIMITS) as List[];
const MAX_ROLE_CHANGES = 20;
/** More than a room seats. */
const MAX_LAST_DROPPED = 2000;

type List = keyof typeof LIMITS;
type Call = Draft['calls'][number];

/** Beside the drafts, since a map cannot be stored. */
const callIndexes = new WeakMap<Call[], Map<string, Call>>();

export const now = (): string => new Date().toISOString();

export function begin(pageId: string, number: number, session: RecordNote['session']): Draft {
  return {
    format: FORMAT,
    v: 1,
    pageId,
    number,
    session: session && { sessionId: session.sessionId, label: session.label },
    startedAt: now(),
    endedAt: null,
    attachments: [],
    calls: [],
    proposals: [],
    dropped: { attachments: 0, calls: 0, proposals: 0 },
    lastDropped: { attachments: [], calls: [], proposals: [] },
  };
}

export const isEmpty = (draft: Draft): boolean => LISTS.every((list) => draft[list].length === 0);

/** Whether a stored value is intact enough to add to. */
export function isDraft(value: unknown): value is Draft {
  const draft = value as Draft;
  try {
    return (
      (draft.format as unknown) === FORMAT &&
      !Number.isNaN(Date.parse(draft.startedAt)) &&
      (draft.session === null || typeof draft.session.label === 'string') &&
      LISTS.every(
        (list) =>
          draft[list].every(({ userId }) => typeof userId === 'string') &&
          Number.isInteger(draft.dropped[list]) &&
          Array.isArray(draft.lastDropped[list]),
      ) &&
      draft.attachments.every(({ roleChanges }) => roleChanges.every(({ role }) => typeof role === 'string'))
    );
  } catch {
    return false;
  }
}

/**
 * `drafts` are those that could have the call, and the first of them takes a new one. `time` is when the note was
 * made. Returns the draft that changed.
 */
export function noteCall(drafts: Draft[], note: CallNote, time: number): Draft | undefined {
  const { callId, caller, tool, confirmedIn, proposalId, outcome } = note;
  for (const draft of drafts) {
    const known = byId(draft.calls).get(callId);
    if (!known) continue;
    const isNews = known.outcome !== outcome;
    Object.assign(known, { confirmedIn, proposalId, outcome });
    return isNews ? draft : undefined;
  }
  if (drafts[0] && admits(drafts[0], 'calls', callId)) {
    const at = new Date(time).toISOString();
    const call = { callId, at, ...who(caller), tool, confirmedIn, proposalId, outcome };
    byId(drafts[0].calls).set(callId, call);
    drafts[0].calls.push(call);
  }
  return drafts[0];
}

/** Each call has two notes, which must not each search thousands. */
function byId(calls: Call[]): Map<string, Call> {
  const index = callIndexes.get(calls) ?? new Map(calls.map((call) => [call.callId, call]));
  callIndexes.set(calls, index);
  return index;
}

/** The same for a proposal. */
export function noteProposal(drafts: Draft[], note: ProposalNote): Draft | undefined {
  const { proposalId, caller, tool, status } = note;
  for (const draft of drafts) {
    const known = draft.proposals.find((one) => one.proposalId === proposalId);
    if (!known) continue;
    const isNews = known.status !== status;
    known.status = status;
    return isNews ? draft : undefined;
  }
  if (drafts[0] && admits(drafts[0], 'proposals', proposalId))
    drafts[0].proposals.push({ proposalId, at: now(), ...who(caller), tool, status });
  return drafts[0];
}

export function noteRoster(draft: Draft, roster: readonly RosterEntry[]): void {
  const unseen = new Map(roster.map((entry) => [entry.userId, entry]));
  for (const stay of draft.attachments.filter(({ leftAt }) => !leftAt)) {
    const role = unseen.get(stay.userId)?.role;
    unseen.delete(stay.userId);
    if (!role) stay.leftAt = now();
    else if (role !== (stay.roleChanges.at(-1) ?? stay).role)
      stay.roleChanges = [...stay.roleChanges, { at: now(), role }].slice(-MAX_ROLE_CHANGES);
  }
  draft.lastDropped.attachments = draft.lastDropped.attachments.filter((userId) => unseen.delete(userId));
  for (const entry of unseen.values()) {
    const { userId, role, inviteId } = entry;
    if (admits(draft, 'attachments', userId))
      draft.attachments.push({
        ...who(entry),
        role,
        inviteId,
        joinedAt: now(),
        leftAt: null,
        roleChanges: [],
      });
  }
}

/** False, with the drop counted, if the list is full. */
function admits(draft: Draft, list: List, id: string): boolean {
  if (draft[list].length < LIMITS[list]) return true;
  const ids = draft.lastDropped[list];
  if (!ids.includes(id)) {
    draft.dropped[list] += 1;
    if (ids.push(id) > MAX_LAST_DROPPED) ids.shift();
  }
  return false;
}

function who({ userId, name, kind }: User): User {
  return { userId, name, kind };
}
