// Converts between the shell's objects and the plain values that the core takes.

import { Core } from '../../core/pkg/core_bg.js';
import { startEngine } from './load.js';
import type { Options } from '../options.js';
import type { Tool } from '../runtime/runtime.js';
import { asParsed } from '../runtime/result.js';
import type { Policy, State } from '../types.js';

export async function loadCore({ policy, wasm }: Options): Promise<Core> {
  await startEngine(wasm);
  const { autoApprove, maxDrivers, consequential, confirmVia, invites, proposals } = policy;
  const core = new Core(
    autoApprove === 'observer',
    maxDrivers,
    consequential,
    confirmVia === 'client',
    invites,
    proposals,
  );
  for (const tool of policy.imageTools) core.add_image_tool(tool);
  for (const tool of policy.consequentialTools) core.add_consequential_tool(tool);
  for (const [tool, seconds] of Object.entries(policy.toolTimeouts)) core.set_timeout(tool, seconds * 1000);
  return core;
}

export function publishTools(core: Core, tools: readonly Tool[]): void {
  for (const { name, title, description, inputSchema, readOnly, consequential, untrustedContent } of tools) {
    const hints = (readOnly ? 1 : 0) | (consequential ? 2 : 0) | (untrustedContent ? 4 : 0);
    core.add_tool(name, title, description, inputSchema, hints);
  }
  core.publish_tools();
}

export function readState(core: Core, policy: Policy): State {
  const state = JSON.parse(core.snapshot()) as State;
  return {
    ...state,
    pendingConfirms: state.pendingConfirms.map(withParsedArguments),
    proposals: state.proposals.map(withParsedArguments),
    // The core reports only the fields that a ceiling can tighten.
    policy: { ...policy, ...state.policy },
  };
}

function withParsedArguments<T extends { arguments: string }>(call: T): T {
  return { ...call, arguments: asParsed(call.arguments) };
}
