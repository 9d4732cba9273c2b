// Converts between the shell's objects and the plain values that the core takes.

import { Core } from '../../core/pkg/core_bg.js';
import { loadEngine } from './load.js';
import type { Options } from '../options.js';
import type { Listing } from '../runtime/catalog.js';

export async function loadCore({ policy, wasm }: Options): Promise<Core> {
  await loadEngine(wasm);
  const { autoApprove, maxDrivers, consequential, confirmVia, invites, proposals } = policy;
  const core = new Core(
    autoApprove === 'observer',
    maxDrivers,
    consequential,
    confirmVia === 'client',
    invites,
    proposals,
    policy.checkArguments,
  );
  for (const tool of policy.imageTools) core.add_image_tool(tool);
  for (const tool of policy.consequentialTools) core.add_consequential_tool(tool);
  for (const [tool, seconds] of Object.entries(policy.toolTimeouts)) core.set_timeout(tool, seconds * 1000);
  return core;
}

export function publishTools(core: Core, { tools, leftOut }: Listing): void {
  for (const { name, title, description, inputSchema, readOnly, consequential, untrustedContent } of tools) {
    const hints = (readOnly ? 1 : 0) | (consequential ? 2 : 0) | (untrustedContent ? 4 : 0);
    core.add_tool(name, title, description, inputSchema, hints);
  }
  for (const { name, isOldRuntime } of leftOut) core.leave_out_tool(name, isOldRuntime);
  core.publish_tools();
}
