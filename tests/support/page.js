// The page that tests drive. It reports each start and end of a handler through `window.report`.

import { attach } from '/adapter/index.js';

const gates = new Map();
const registrations = new Map();

function gate(id) {
  if (!gates.has(id)) gates.set(id, Promise.withResolvers());
  return gates.get(id);
}

/** Takes `ms`, or with `hold` waits for `window.release(id)`. */
async function work(tool, input, options) {
  // The audit log knows a write only by the relay's id for it.
  const callId = window.handle?.state.activity.find((it) => it.write && it.outcome === 'running')?.callId;
  const report = (event) => window.report(JSON.stringify({ event, tool, id: input.id, callId }));
  report('start');
  options?.signal?.addEventListener('abort', () => report('abort'));
  if (input.hold) await gate(input.id).promise;
  if (input.ms) await new Promise((done) => setTimeout(done, input.ms));
  report('end');
  if (input.fail) return { isError: true, content: [{ type: 'text', text: input.fail }] };
  return input.text?.repeat(input.times ?? 1) ?? { done: input.id ?? null };
}

const inputSchema = { type: 'object', properties: { id: { type: 'string' }, ms: { type: 'number' } } };

window.addTool = (name, annotations, more) => {
  const { signal } = registrations.set(name, new AbortController()).get(name);
  const tool = {
    name,
    description: `The ${name} tool.`,
    inputSchema,
    annotations,
    execute: (input, options) => work(name, input, options),
    ...more,
  };
  return document.modelContext.registerTool(tool, { signal });
};
window.removeTool = (name) => registrations.get(name).abort();
window.release = (id) => gate(id).resolve();
window.attach = attach;

await window.addTool('read', { readOnlyHint: true });
await window.addTool('write', { readOnlyHint: false });
await window.addTool('wipe', { readOnlyHint: false, consequentialHint: true });
window.hasTools = true;

const options = new URLSearchParams(location.search).get('options');
if (options) {
  window.handle = attach(JSON.parse(options));
  window.report(JSON.stringify({ event: 'load' }));
}
