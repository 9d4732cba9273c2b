// The part of the adapter that loads once the page needs a room.

import type { Options } from '../options.js';
import type { Store } from '../page/store.js';
import type { PageWatch } from '../page/watch.js';
import type { Handle, RecordId, RecordName, Role } from '../types.js';
import { check, oneOf, wholeNumber } from '../util/validate.js';
import { Attachment } from './attachment.js';
import { agentToken, invite, renewSessionLink, startSession } from './sharing.js';

const MAX_REASON_CHARS = 500;

export interface Actions extends Omit<Handle, 'state' | 'on' | 'show' | 'publishState'> {
  publish(json: string): void;
}

export function start(options: Options, page: PageWatch, store: Store): Actions {
  const attachment = new Attachment(options, page, store);
  return {
    approve(requestId, role) {
      const driver = isDriver(role);
      return attachment.act((core) => core.approve(toId(requestId), driver));
    },
    deny: (requestId) => attachment.act((core) => core.deny(toId(requestId))),
    confirm(callId, allow) {
      readFlag('allow', allow);
      return attachment.act((core) => core.confirm(toId(callId), allow));
    },
    rotatePairing: () => attachment.act((core) => core.rotate_code()),
    setRole(userId, role) {
      const driver = isDriver(role);
      return attachment.act((core) => core.set_role(toId(userId), driver));
    },
    revoke: (userId, options) =>
      attachment.act((core) => core.revoke(toId(userId), options?.closeInvite === true)),
    pause: (paused) => attachment.pause(readFlag('paused', paused)),
    goOn: () => attachment.act((core) => core.go_on()),
    signOut: () => attachment.signOut(),
    invite: (options) => invite(attachment, options),
    cancelInvite: (inviteId) => attachment.act((core) => core.cancel_invite(toId(inviteId), false)),
    agentToken: (options) => agentToken(attachment, options),
    cancelAgent: (agentId) => attachment.act((core) => core.cancel_invite(toId(agentId), true)),
    acceptProposal: (proposalId) => attachment.act((core) => core.accept_proposal(toId(proposalId))),
    dismissProposal: (proposalId, reason) =>
      attachment.act((core) =>
        core.dismiss_proposal(toId(proposalId), toId(reason).slice(0, MAX_REASON_CHARS)),
      ),
    dismissAllProposals: () => attachment.act((core) => core.dismiss_proposal(undefined, '')),
    startSession: (options) => startSession(attachment, options),
    extendSession(minutes) {
      check('minutes', minutes, wholeNumber(1, 240));
      return attachment.act((core) => core.extend_session(minutes * 60_000));
    },
    endSession: () => attachment.act((core) => core.end_session()),
    renewSessionLink: () => renewSessionLink(attachment),
    sessionRecord: (which) => attachment.records.get(toRecordName(which)),
    discardRecord: (which) => attachment.records.discard(toRecordName(which)),
    markRecordSaved: (which) => attachment.records.markSaved(toRecordName(which)),
    forget: () => false,
    reconnect: () => attachment.act((core) => core.dial_now()),
    publish: (json) => attachment.publish(json),
    close: () => attachment.close(),
  };
}

function isDriver(role: Role): boolean {
  check('role', role, oneOf('observer', 'driver'));
  return role === 'driver';
}

function readFlag(field: string, value: boolean): boolean {
  check(field, value, oneOf(true, false));
  return value;
}

function toRecordName(which: RecordName | RecordId = 'current'): RecordName | RecordId {
  const holds = (it: unknown): boolean =>
    typeof it === 'string' && /^(current|previous|ended|.+:\d+)$/.test(it);
  check('which', which, ['one of current, previous, ended, or a recordId', holds]);
  return which;
}

/** The core takes only strings, and anything else names nothing. */
function toId(id: unknown): string {
  return typeof id === 'string' ? id : '';
}
