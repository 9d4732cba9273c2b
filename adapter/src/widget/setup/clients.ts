import type { Key } from '../words/en';

export const CLIENTS = {
  claude: 'Claude',
  chatgpt: 'ChatGPT',
  'claude-code': 'Claude Code',
  codex: 'Codex',
  cursor: 'Cursor',
  'gemini-cli': 'Gemini CLI',
  opencode: 'opencode',
  vscode: 'VS Code',
};

export type ClientId = keyof typeof CLIENTS | 'other';

interface Step {
  readonly key: Key;
  readonly file?: string;
  /** What to copy, if that is more than the URL. */
  readonly text?: string;
}

const LOOPBACK = /^https?:\/\/(localhost|127\.0\.0\.1|\[::1])[:/]/;

/** Claude on the web cannot reach a relay on this machine. */
export const firstChoice = (url: string, hasPageToken: boolean): ClientId =>
  hasPageToken && LOOPBACK.test(url) ? 'claude-code' : 'claude';

/** The product's name, as a client's configuration takes it. */
export function serverName(product: string): string {
  const words = product
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z\d]+/g);
  return words?.join('-') ?? 'tabwire';
}

export function stepFor(client: ClientId, name: string, url: string, hasPageToken: boolean): Step {
  const run = (text: string): Step => ({ key: 'stepRun', text });
  const edit = (file: string, json: object): Step => ({ key: 'stepEdit', file, text: JSON.stringify(json) });
  // The relay gave the URL, and a person will paste it into a shell.
  const quoted = /^[\w:/.-]+$/.test(url) ? url : `'${url.replaceAll("'", '%27')}'`;

  // A relay on one's own machine has no sign-in. Its command knows the token.
  if (LOOPBACK.test(url) && !hasPageToken && client !== 'other' && client !== 'chatgpt')
    return { key: 'stepLocal', text: `tabwire connect ${client === 'claude' ? 'claude-desktop' : client}` };

  switch (client) {
    case 'claude':
      return { key: 'stepClaude' };
    case 'chatgpt':
      return { key: 'stepChatGpt' };
    case 'claude-code':
      return run(`claude mcp add --scope user --transport http ${name} ${quoted}`);
    case 'codex':
      return run(`codex mcp add ${name} --url ${quoted}`);
    case 'gemini-cli':
      return run(`gemini mcp add --scope user --transport http ${name} ${quoted}`);
    case 'cursor':
      return edit('~/.cursor/mcp.json', { mcpServers: { [name]: { url } } });
    case 'opencode':
      return edit('opencode.json', { mcp: { [name]: { type: 'remote', url } } });
    case 'vscode':
      return edit('.vscode/mcp.json', { servers: { [name]: { type: 'http', url } } });
    case 'other':
      return { key: 'stepOther' };
  }
}
