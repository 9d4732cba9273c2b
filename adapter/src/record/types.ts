import type { Role, User } from '../people.js';

/** Who was there and what they called. It has no arguments, results or state. Times are ISO 8601, on the tab's clock. */
export interface SessionRecord {
  readonly format: 'tabwire.session-record';
  readonly v: 1;
  readonly pageId: string;
  /** From 1 in each room. The audit log knows the record as `<pageId>:<number>`. */
  readonly number: number;
  /** Null outside a session. */
  readonly session: { readonly sessionId: string; readonly label: string } | null;
  readonly startedAt: string;
  /** Null until the next record begins. */
  readonly endedAt: string | null;
  /** The first 500. */
  readonly attachments: readonly RecordedAttachment[];
  /** The first 5,000. */
  readonly calls: readonly RecordedCall[];
  /** The first 1,000. */
  readonly proposals: readonly RecordedProposal[];
  /** How many of each came after its list was full. */
  readonly dropped: { readonly attachments: number; readonly calls: number; readonly proposals: number };
}

/** `<pageId>:<number>`, as in the audit log. */
export type RecordId = `${string}:${number}`;

/** `ended` is the last session's. `previous` is the one that a new session or a new room replaced. */
export type RecordName = 'current' | 'previous' | 'ended';

/** A record that the tab holds. `sessionRecord(recordId)` returns it in full. */
export interface RecordSummary extends Pick<SessionRecord, 'session' | 'startedAt' | 'endedAt'> {
  readonly recordId: RecordId;
  /** It has ended, and has not changed since it was saved. */
  readonly saved: boolean;
}

/** One period during which a person was attached. */
export interface RecordedAttachment extends User {
  /** The role in which they joined. */
  readonly role: Role;
  readonly inviteId: string | null;
  /** If they were attached already, the time at which the record began. */
  readonly joinedAt: string;
  /** Null if they were still there at the record's end. */
  readonly leftAt: string | null;
  /** The last 20. */
  readonly roleChanges: readonly { readonly at: string; readonly role: Role }[];
}

export interface RecordedCall extends User {
  readonly callId: string;
  readonly at: string;
  readonly tool: string;
  readonly confirmedIn: 'page' | 'client' | null;
  /** The proposal that it ran for. */
  readonly proposalId: string | null;
  /** `running`, `ok`, `tool_error`, `cancelled` or an error code. */
  readonly outcome: string;
}

export interface RecordedProposal extends User {
  readonly proposalId: string;
  readonly at: string;
  readonly tool: string;
  /** `pending`, `accepted`, `dismissed`, `refused`, `expired`, `withdrawn` or `cancelled`. */
  readonly status: string;
}
