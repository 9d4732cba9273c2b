import type { Core } from '../../core/pkg/core_bg.js';
import { noticeText } from '../messages.js';
import { asParsed } from '../runtime/result.js';
import type { Policy, State } from '../types.js';

export function readState(core: Core, policy: Policy): State {
  const state = JSON.parse(core.snapshot()) as State;
  return {
    ...state,
    notice: state.noticeCode && noticeText(state.noticeCode, state.noticeSubject),
    pendingConfirms: state.pendingConfirms.map(withParsedArguments),
    proposals: state.proposals.map(withParsedArguments),
    // The core reports only the fields that a ceiling can tighten.
    policy: { ...policy, ...state.policy },
  };
}

function withParsedArguments<T extends { arguments: string }>(call: T): T {
  return { ...call, arguments: asParsed(call.arguments) };
}
