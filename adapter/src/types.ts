import type { Caller, Client, Role, RosterEntry, User } from './people.js';
import type { RecordId, RecordName, RecordSummary, SessionRecord } from './record/types.js';

export type * from './people.js';
export type * from './record/types.js';

/** What a page allows. The adapter enforces it in the tab, whatever the relay says. */
export interface Policy {
  /** Admit members as observers without asking. */
  readonly autoApprove: 'none' | 'observer';
  /** How many people may drive at once, 1 to 100. Anyone past that joins as an observer. */
  readonly maxDrivers: number;
  /** What happens when a consequential tool is called. */
  readonly consequential: 'confirm' | 'allow' | 'deny';
  /** Tools that are consequential, besides those with `consequentialHint` or `destructiveHint`. */
  readonly consequentialTools: readonly string[];
  /** Writes that need no prompt, although the adapter did not see them being registered and so cannot know their hints. */
  readonly routineTools: readonly string[];
  /** Whether tools with the `debugging` annotation are offered. */
  readonly debuggingTools: boolean;
  /** Tools that may return `{image: {mimeType?, data}, text?}`. */
  readonly imageTools: readonly string[];
  /** Whether a confirmation given in the caller's client may replace the prompt on the page. */
  readonly confirmVia: 'page' | 'client';
  /** `watch` allows invites for observers and agent tokens, and `all` for a driver too. */
  readonly invites: 'off' | 'watch' | 'all';
  /** Which observers' writes become proposals. */
  readonly proposals: 'off' | 'members' | 'all';
  /** Seconds that a call to each named tool may take, up to 600. Other tools get 45. */
  readonly toolTimeouts: Readonly<Record<string, number>>;
}

export interface Pairing {
  /** `XXXXX-XXXXX`, good for one use. */
  readonly code: string;
  /** An http(s) link at which a phone can sign in and redeem the code, where the relay offers one. */
  readonly url?: string;
  readonly expiresAt: number;
}

export interface PendingRequest {
  readonly requestId: string;
  readonly user: User;
  /** `page_token` is the page's own signed-in user, who needs no code. */
  readonly via: 'code' | 'page_token' | 'invite' | 'agent_token';
  readonly client: Client | null;
  readonly expiresAt: number;
}

export interface PendingConfirm {
  readonly callId: string;
  readonly tool: string;
  readonly caller: Caller;
  /** The call's arguments, as JSON text. */
  readonly arguments: string;
  readonly expiresAt: number;
}

export interface Activity {
  readonly callId: string;
  readonly tool: string;
  readonly caller: Caller;
  readonly write: boolean;
  /** `waiting`, `running`, `ok`, `tool_error`, `cancelled`, or an error code such as `role_denied`. */
  readonly outcome: string;
  readonly startedAt: number;
  /** Null until the call ends. */
  readonly durationMs: number | null;
}

/** A link or an agent token that is still live. Its secret is given only once, to whoever made it. */
export interface Invite {
  readonly inviteId: string;
  readonly label: string;
  readonly role: Role;
  readonly uses: number;
  readonly used: number;
  readonly expiresAt: number;
}

export interface Proposal {
  readonly proposalId: string;
  readonly tool: string;
  readonly caller: Caller;
  /** As JSON text. */
  readonly arguments: string;
  readonly expiresAt: number;
}

export interface Session {
  readonly sessionId: string;
  readonly label: string;
  readonly startedAt: number;
  readonly endsAt: number;
  /** How many may watch. */
  readonly observers: number;
  /** The invite that its QR code shows, and that invite's link. Both are null once it is used up or closed. */
  readonly inviteId: string | null;
  readonly link: string | null;
}

export interface InviteOptions {
  /** Up to 60 characters. Guests see it. */
  readonly label?: string;
  /** `observer` by default. A driver's invite has one use, and still asks the operator. */
  readonly role?: Role;
  /** `1h` by default. `open` lasts while the page does, up to 24 hours. */
  readonly lifetime?: '15m' | '1h' | 'open';
  /** From 1, the default, to the number of watching seats. */
  readonly uses?: number;
}

export interface AgentTokenOptions {
  readonly label?: string;
  /** `1h` by default. */
  readonly lifetime?: '1h' | '4h' | '8h';
}

/** A field that is left out keeps the limit of the policy or the relay. No field may exceed that limit. */
export interface SessionOptions {
  readonly label?: string;
  /** 30 to 240. 60 by default. */
  readonly lengthMinutes?: number;
  readonly drivers?: number;
  readonly observers?: number;
  readonly proposals?: Policy['proposals'];
}

/** `reason` is a sentence that names the cause. */
export type Result<T = unknown> =
  ({ readonly ok: true } & T) | { readonly ok: false; readonly reason: string };

export interface MadeInvite {
  readonly inviteId: string;
  readonly link: string;
  readonly expiresAt: number;
}

export interface MadeAgentToken {
  readonly agentId: string;
  readonly token: string;
  /** The MCP URL that takes it. */
  readonly url: string;
  /** A shell command that adds the URL and the token to Claude Code. */
  readonly command: string;
  readonly expiresAt: number;
}

export interface StartedSession {
  readonly sessionId: string;
  readonly endsAt: number;
  readonly link: string;
}

/** A frozen snapshot. Times are milliseconds since 1970, on the tab's clock. */
export interface State {
  readonly link: 'idle' | 'connecting' | 'linked' | 'reconnecting' | 'closed';
  readonly pageId: string | null;
  readonly pairing: Pairing | null;
  readonly roster: readonly RosterEntry[];
  readonly pendingRequests: readonly PendingRequest[];
  readonly pendingConfirms: readonly PendingConfirm[];
  readonly invites: readonly Invite[];
  /** Agent tokens, whose `inviteId` is their `agentId`. */
  readonly agents: readonly Invite[];
  /** The pending proposals, oldest first. */
  readonly proposals: readonly Proposal[];
  readonly session: Session | null;
  /** The session records that the tab holds, newest first. */
  readonly records: readonly RecordSummary[];
  /** How many observers the relay allows by invite. */
  readonly maxObservers: number;
  /** The last 50 calls that reached the tab, newest first. */
  readonly activity: readonly Activity[];
  readonly paused: boolean;
  /**
   * Why calls are refused until `goOn()`: the tab has been on a page without the adapter, a password has been
   * entered, or someone has signed in or out in another tab. Null if the room is not held.
   */
  readonly held: 'away' | 'password' | 'other_tab' | null;
  /** The policy in force: the page's own, narrowed by the tenant's ceiling and by the session. */
  readonly policy: Policy;
  /** Something that the operator should know. It clears by itself. */
  readonly notice: string | null;
  /** Why there is no link. */
  readonly error: string | null;
}

/** The only control over a page's room. Each action returns false when there was nothing to act on. */
export interface Handle {
  readonly state: State;
  /** Returns a function that unsubscribes. */
  on(event: 'state', listener: (state: State) => void): () => void;
  approve(requestId: string, role: Role): boolean;
  deny(requestId: string): boolean;
  confirm(callId: string, allow: boolean): boolean;
  rotatePairing(): boolean;
  setRole(userId: string, role: Role): boolean;
  /** Ends one person's access, or everyone's with `'*'`. It works with the relay down. */
  revoke(userId: string, options?: { closeInvite?: boolean }): boolean;
  /** While paused, calls answer `page_busy`. It survives a reload. */
  pause(paused: boolean): boolean;
  /** Lifts the hold on a room, so that calls run again. To remove its people instead, call `revoke('*', {closeInvite: true})`. */
  goOn(): boolean;
  /** Says that the page's user has signed out. It ends the room, starts an empty one, and tells the origin's other tabs. */
  signOut(): void;
  /** Resolves once the relay has stored it. A member must be attached, or named by the page token. */
  invite(options?: InviteOptions): Promise<Result<MadeInvite>>;
  /** People who have joined by it stay attached. */
  cancelInvite(inviteId: string): boolean;
  agentToken(options?: AgentTokenOptions): Promise<Result<MadeAgentToken>>;
  cancelAgent(agentId: string): boolean;
  /** A JSON object of up to 16,384 bytes, or null. It never throws. */
  publishState(value: object | null): Result;
  acceptProposal(proposalId: string): boolean;
  dismissProposal(proposalId: string, reason?: string): boolean;
  dismissAllProposals(): boolean;
  startSession(options?: SessionOptions): Promise<Result<StartedSession>>;
  /** False if the session would last over 240 minutes in all. */
  extendSession(minutes: number): boolean;
  /** Closes every invite and agent token, and ends every attachment that was made by one. */
  endSession(): boolean;
  /** Closes the session's link and makes a new one. */
  renewSessionLink(): Promise<Result<MadeInvite>>;
  /** `current` by default. */
  sessionRecord(which?: RecordName | RecordId): SessionRecord | null;
  discardRecord(which?: RecordName | RecordId): boolean;
  /** Says that a record which has ended is stored elsewhere, so the tab need not keep it or warn of it. */
  markRecordSaved(which: RecordName | RecordId): boolean;
  /** Ends the room for everyone and removes the widget. */
  close(): boolean;
}

/** A JWT from the page's back end that names the page's user, or a function that gets a fresh one. */
export type PageToken = string | (() => string | Promise<string>);

/** The name of whoever is signed in, or a function that gives it. Null or '' is nobody. False says that the page has no sign-in. */
export type Account =
  string | null | false | (() => string | null | undefined | Promise<string | null | undefined>);

export interface AttachOptions {
  /** The relay's page URL, such as `ws://localhost:8787/page`. */
  readonly relay: string | URL;
  readonly policy?: Partial<Policy>;
  /** False leaves the widget out. The page then answers requests and prompts through the handle. */
  readonly ui?: boolean;
  /** False goes straight to the JavaScript core, so a page that forbids WebAssembly reports no violation. */
  readonly wasm?: boolean;
  /** The WebMCP runtime. By default `document.modelContext`. */
  readonly modelContext?: object;
  /** `origin` keeps the room when the tab moves to another path of the same origin. */
  readonly follow?: 'path' | 'origin';
  /** The account that owns the room. It never leaves the browser. A function is called before each call, and has 10 s to answer. */
  readonly account?: Account;
  /** Proves the page and its user, and replaces `account`. A function is called for each socket and each renewal, and has 10 s to answer. */
  readonly pageToken?: PageToken;
}
