// What several sections need to know about the room.

import { steadyNow } from '../util/clock';
import type { RecordSummary, RosterEntry, State, User } from '../types';

const MINUTE = 60_000;
const WARNING_MS = 5 * MINUTE;

export function isWatcher({ role, inviteId }: RosterEntry): boolean {
  return role === 'observer' && inviteId !== null;
}

export function mayDrive({ kind }: User, { policy }: State): boolean {
  return kind === 'member' || (kind === 'guest' && policy.invites === 'all');
}

/** Whether watchers are here, or may come without the operator being asked. */
export function hasAudience({ session, invites, roster }: State): boolean {
  return session !== null || invites.length > 0 || roster.some(isWatcher);
}

export function joinedCount({ roster }: State): number {
  return roster.filter(({ inviteId, kind }) => inviteId !== null && kind !== 'agent').length;
}

/** Those of sessions that have ended. */
export function unsavedRecords({ records }: State): RecordSummary[] {
  return records.filter(({ session, endedAt, saved }) => session && endedAt && !saved);
}

export function offersRecord(state: State): boolean {
  return !state.session && unsavedRecords(state).length > 0;
}

/** It changes only twice, so a screen reader says it only twice. */
export function sessionWarning({ session }: State): string | null {
  const left = session ? session.endsAt - steadyNow() : Infinity;
  if (left > WARNING_MS) return null;
  return `Session ends within ${left > MINUTE ? '5 minutes' : '1 minute'}`;
}

/** How long until the warning next changes, if it will. */
export function untilNextWarning({ session }: State): number | undefined {
  if (!session) return undefined;
  return [WARNING_MS, MINUTE].map((lead) => session.endsAt - lead - steadyNow()).find((wait) => wait > 0);
}
