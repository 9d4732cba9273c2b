// The front end of Notes. Its tools do what its form does, with the cookie that the page already has.

import { initializeWebMCPPolyfill } from '@mcp-b/webmcp-polyfill';
import { attach } from '../../adapter/dist/index.js';

async function send(method: string, path: string, body?: string): Promise<Response> {
  const response = await fetch(path, { method, body });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Reads or changes the notes, and shows them as they now are. */
async function sync(method: string, text?: string): Promise<{ notes: string[] }> {
  const notes = (await (await send(method, '/notes', text)).json()) as string[];
  const items = notes.map((textContent) => Object.assign(document.createElement('li'), { textContent }));
  document.querySelector('ul')?.replaceChildren(...items);
  return { notes };
}

const form = document.getElementById('add') as HTMLFormElement;
form.addEventListener('submit', (event) => {
  event.preventDefault();
  void sync('POST', new FormData(form).get('text') as string).then(() => form.reset());
});

const tools = [
  {
    name: 'list_notes',
    description: "Lists the user's notes.",
    annotations: { readOnlyHint: true },
    execute: () => sync('GET'),
  },
  {
    name: 'add_note',
    description: 'Adds a note.',
    inputSchema: {
      type: 'object',
      properties: { text: { type: 'string', minLength: 1 } },
      required: ['text'],
    },
    execute: ({ text }: { text: string }) => sync('POST', text),
  },
  {
    name: 'clear_notes',
    description: 'Deletes every note, for good.',
    annotations: { destructiveHint: true },
    execute: () => sync('DELETE'),
  },
];

initializeWebMCPPolyfill();
const { modelContext } = document as unknown as {
  modelContext: { registerTool(tool: object): Promise<void> };
};
await Promise.all([sync('GET'), ...tools.map((tool) => modelContext.registerTool(tool))]);

const tenant = document.querySelector('script')?.dataset.tenant ?? '';
const tabwire = attach({
  relay: `${tenant.replace('http', 'ws')}/page`,
  pageToken: async () => (await send('POST', '/page-token')).text(),
});
document.querySelector('[action="/sign-out"]')?.addEventListener('submit', () => tabwire.signOut());
