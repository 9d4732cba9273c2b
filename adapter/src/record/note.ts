import type { Caller } from '../people.js';

/** What the core tells the session record. A later note about the same call or proposal replaces an earlier one. */
export type Note = RecordNote | CallNote | ProposalNote;

/** A record begins: with each room, and at the start and the end of each session. A reload repeats the current one. */
export interface RecordNote {
  readonly type: 'record';
  readonly pageId: string;
  /** From 1 in each room. The audit log knows the record as `<pageId>:<record>`. */
  readonly record: number;
  readonly session: { readonly sessionId: string; readonly label: string } | null;
}

export interface CallNote {
  readonly type: 'call';
  /** That of the call's arrival, which may have ended since. */
  readonly record: number;
  readonly callId: string;
  readonly caller: Caller;
  readonly tool: string;
  readonly proposalId: string | null;
  readonly confirmedIn: 'page' | 'client' | null;
  /** `running`, or else what the relay was answered, in the audit log's words. */
  readonly outcome: string;
}

export interface ProposalNote {
  readonly type: 'proposal';
  readonly proposalId: string;
  readonly caller: Caller;
  readonly tool: string;
  readonly status: string;
}

/** Tells a call's note from the others without parsing it. The core writes `type` first. */
export const isCallNote = (json: string): boolean => json.startsWith('{"type":"call"');
