// Invites, agent tokens and sessions. Their secrets are made here, and the relay gets only a digest.

import type { Core } from '../../core/pkg/core_bg.js';
import { failure } from '../messages.js';
import type { Store } from '../page/store.js';
import { hex, randomHex } from '../util/random.js';
import { oneOf, problemIn, type Rule, wholeNumber } from '../util/validate.js';
import type { Attachment } from './attachment.js';
import type {
  AgentTokenOptions,
  Invite,
  InviteOptions,
  MadeAgentToken,
  MadeInvite,
  Result,
  SessionOptions,
  StartedSession,
} from '../types.js';

const MINUTE_MS = 60_000;
const LIFETIME_MINUTES = { '15m': 15, '1h': 60, '4h': 240, '8h': 480, open: 1440 };
const STORE_TIMEOUT_MS = 10_000;

const label: Rule = [
  'a text of up to 60 characters',
  (value) => typeof value === 'string' && Array.from(value).length <= 60,
];
const INVITE_RULES = {
  label,
  role: oneOf('observer', 'driver'),
  lifetime: oneOf('15m', '1h', 'open'),
  uses: wholeNumber(1, 1000),
};
const AGENT_RULES = { label, lifetime: oneOf('1h', '4h', '8h') };
const SESSION_RULES = {
  label,
  lengthMinutes: wholeNumber(30, 240),
  drivers: wholeNumber(1, 100),
  observers: wholeNumber(1, 1000),
  proposals: oneOf('off', 'members', 'all'),
};

interface Minted {
  readonly id: string;
  readonly secret: string;
  readonly digest: string;
}

const badOption = (reason: string): Result<never> => ({ ok: false, code: 'bad_option', reason });

export async function invite(
  attachment: Attachment,
  options: InviteOptions = {},
): Promise<Result<MadeInvite>> {
  const problem = problemIn(options, INVITE_RULES);
  if (problem) return badOption(problem);
  const { label = '', role = 'observer', lifetime = '1h', uses = 1 } = options;
  if (role === 'driver' && uses > 1) return badOption("uses must be 1 for a driver's invite.");
  return mint(attachment, '', (core, { id, digest }) =>
    core.invite(id, digest, label, role === 'driver', false, uses, LIFETIME_MINUTES[lifetime] * MINUTE_MS),
  );
}

export async function agentToken(
  attachment: Attachment,
  options: AgentTokenOptions = {},
): Promise<Result<MadeAgentToken>> {
  const problem = problemIn(options, AGENT_RULES);
  if (problem) return badOption(problem);
  const { label = '', lifetime = '1h' } = options;
  const made = await mint(attachment, 'twa_', (core, { id, digest }) =>
    core.invite(id, digest, label, false, true, 1, LIFETIME_MINUTES[lifetime] * MINUTE_MS),
  );
  if (!made.ok) return made;
  const [base = '', token = ''] = made.link.split('/i#');
  const url = `${base}/g/mcp`;
  const command = `claude mcp add --transport http tabwire-watch '${url}' --header 'Authorization: Bearer ${token}'`;
  return { ok: true, agentId: made.inviteId, token, url, command, expiresAt: made.expiresAt };
}

export async function startSession(
  attachment: Attachment,
  options: SessionOptions = {},
): Promise<Result<StartedSession>> {
  const problem = problemIn(options, SESSION_RULES);
  if (problem) return badOption(problem);
  const { policy, maxObservers } = attachment.store.state;
  const {
    label = '',
    lengthMinutes = 60,
    drivers = policy.maxDrivers,
    observers = maxObservers,
    proposals = policy.proposals,
  } = options;
  const sessionId = `ses_${randomHex(6)}`;
  const lengthMs = lengthMinutes * MINUTE_MS;
  const start = (core: Core, { id, digest, secret }: Minted): string | undefined =>
    core.start_session(sessionId, label, lengthMs, drivers, observers, proposals, id, digest, secret);
  const made = await mint(attachment, '', start);
  // Meanwhile this one may have been ended, and another begun.
  if (!made.ok && attachment.act((core) => core.end_session(sessionId))) return failure('session_not_stored');
  return made.ok
    ? { ok: true, sessionId, endsAt: attachment.store.state.session?.endsAt ?? 0, link: made.link }
    : made;
}

export function renewSessionLink(attachment: Attachment): Promise<Result<MadeInvite>> {
  return mint(attachment, '', (core, { id, digest, secret }) => core.renew_session_link(id, digest, secret));
}

/** Gives the core a new secret, and waits until the relay has stored its digest. `offer` returns the code of a refusal. */
async function mint(
  attachment: Attachment,
  prefix: string,
  offer: (core: Core, minted: Minted) => string | undefined,
): Promise<Result<MadeInvite>> {
  if (!isSecureContext) return failure('insecure_page');
  const id = `${prefix ? 'agt' : 'inv'}_${randomHex(6)}`;
  const secret = prefix + randomHex(16);
  const digest = hex(new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(secret))));
  const offered = attachment.run((core) => ({
    problem: offer(core, { id, secret, digest }),
    link: core.invite_url(secret),
  }));
  if (!offered) return failure('not_linked');
  const { problem, link } = offered;
  if (problem !== undefined) return failure(problem as Parameters<typeof failure>[0]);

  const stored = await whenStored(attachment.store, id);
  if (stored) return { ok: true, inviteId: id, link, expiresAt: stored.expiresAt };
  attachment.act((core) => core.cancel_invite(id, prefix !== ''));
  return failure('not_stored');
}

/** Undefined if the relay has not listed the invite in time. */
function whenStored(store: Store, id: string): Promise<Invite | undefined> {
  return new Promise((resolve) => {
    const finish = (stored?: Invite): void => {
      clearTimeout(timer);
      unsubscribe();
      resolve(stored);
    };
    const timer = setTimeout(finish, STORE_TIMEOUT_MS);
    const unsubscribe = store.subscribe(({ invites, agents }) => {
      const stored = [...invites, ...agents].find(({ inviteId }) => inviteId === id);
      if (stored) finish(stored);
    });
  });
}
