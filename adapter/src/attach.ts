import { isDriver, readFlag, readOptions } from './options.js';
import { encodeState } from './attachment/page-state.js';
import { check, wholeNumber } from './util/validate.js';
import { Attachment } from './attachment/attachment.js';
import { agentToken, invite, renewSessionLink, startSession } from './attachment/sharing.js';
import type { AttachOptions, Handle, RecordId, RecordName } from './types.js';
import { mountWidget } from './widget/index.js';

const MAX_REASON_CHARS = 500;

/**
 * Offers this page's WebMCP tools through a relay, and returns the only control over that.
 *
 * @throws {TypeError} If an option is wrong or misspelt.
 */
export function attach(given: AttachOptions): Handle {
  const options = readOptions(given);
  if (typeof document === 'undefined')
    throw new TypeError(
      'Tabwire: attach needs a page. Call it from an effect, not while rendering on a server.',
    );
  const attachment = new Attachment(options);
  const handle: Handle = Object.freeze<Handle>({
    get state() {
      return attachment.store.state;
    },
    on(event: string, listener) {
      if (event !== 'state') throw new TypeError(`Tabwire: the only event is 'state'.`);
      return attachment.store.subscribe(listener);
    },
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
    publishState(value) {
      const encoded = encodeState(value);
      if (encoded.ok) attachment.publish(encoded.json);
      return encoded.ok ? { ok: true } : encoded;
    },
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
    close() {
      unmount?.();
      return attachment.close();
    },
  });
  const unmount = options.ui ? mountWidget(handle) : undefined;
  return handle;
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
