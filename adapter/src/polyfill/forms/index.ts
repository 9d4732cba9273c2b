// Declarative WebMCP: `<form toolname tooldescription>`. The draft leaves the details open, so these follow Chromium.

import { isToolName, type Registration } from '../registry.js';
import { cancelCall, runForm } from './call.js';
import { schemaOf } from './schema.js';

/** Makes the forms among `tools` those of `forms`. Returns whether that changed anything. */
export function registerForms(tools: Map<string, Registration>, forms: readonly HTMLFormElement[]): boolean {
  const before = new Map([...tools].filter(([, { form }]) => form));
  for (const name of before.keys()) tools.delete(name);
  let hasChanged = false;
  for (const form of forms) {
    const [name, title, description] = ['toolname', 'tooltitle', 'tooldescription'].map(
      (attribute) => form.getAttribute(attribute) ?? '',
    );
    if (!name || !isToolName(name) || !description || tools.has(name)) continue;
    const json = JSON.stringify({ name, title, description, inputSchema: schemaOf(form) });
    tools.set(name, { json, form, execute: (...call) => runForm(form, ...call) });
    hasChanged ||= before.get(name)?.json !== json;
  }
  for (const [name, { form }] of before) {
    if (!form || tools.get(name)?.form === form) continue;
    cancelCall(form, 'The page removed the form before it was submitted.');
    hasChanged = true;
  }
  return hasChanged;
}
