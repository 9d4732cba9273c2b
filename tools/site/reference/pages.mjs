// The pages whose last part comes from the code.

import { read } from '../manual.mjs';
import { describeAdapter } from './adapter.mjs';
import { describeCommands } from './commands.mjs';
import { describeTools } from './tools.mjs';

const MARKER = '<!-- `npm run reference` writes the rest of this page from the code. -->';

/** @type {Record<string, (binary: string) => string[]>} */
export const GENERATORS = {
  'docs/adapter-api.md': describeAdapter,
  'docs/commands.md': describeCommands,
  'docs/mcp.md': describeTools,
};

/** @param {string} page */
export const handWritten = (page) => read(page).split(MARKER)[0] ?? '';

/**
 * @param {string} page
 * @param {string[]} paragraphs
 */
export const completed = (page, paragraphs) =>
  `${[handWritten(page) + MARKER, ...paragraphs].join('\n\n')}\n`;
