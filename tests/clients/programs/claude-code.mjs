import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { until } from '../../support/wait.mjs';
import * as api from '../models/anthropic.mjs';
import { INSTALLED, launch, MADE_UP_KEY, PROMPT } from './launch.mjs';

const PROGRAM = join(INSTALLED, `@anthropic-ai/claude-code-linux-${process.arch}/claude`);
const CREDENTIALS = '.claude/.credentials.json';
const ENV = { ANTHROPIC_API_KEY: MADE_UP_KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' };

export const claudeCode = {
  name: 'Claude Code',
  api,

  setUp(modelUrl, { url, headers, command, args, env }, { files }) {
    const tabwire = url ? { type: 'http', url, headers } : { command, args, env };
    return {
      command: [PROGRAM, '-p', PROMPT, '--mcp-config', 'mcp.json', '--allowedTools', 'mcp__tabwire'],
      env: { ...ENV, ANTHROPIC_BASE_URL: modelUrl },
      files: { ...files, 'mcp.json': { mcpServers: { tabwire } } },
    };
  },

  /** Signs in by OAuth, and returns the files that keep it signed in. `authorize` takes a browser to the callback's URL. */
  async signIn(url, authorize) {
    const running = await launch({
      // It signs in only at a terminal, which must be wide enough for the link.
      command: ['script', '-qec', 'stty cols 2000 && "$CLAUDE" mcp login --no-browser tabwire', '/dev/null'],
      env: { ...ENV, CLAUDE: PROGRAM },
      files: { '.claude.json': { mcpServers: { tabwire: { type: 'http', url } } } },
      hasInput: true,
    });
    try {
      const printed = () => /http[!-~]+\/oauth\/authorize[!-~]+(?=[^!-~])/.exec(running.output)?.[0];
      const first = await Promise.race([until('its sign-in link', printed), running.ended]);
      assert.equal(typeof first, 'string', running.output);
      running.input.on('error', () => undefined).write(`${await authorize(first)}\r`);
      assert.equal((await running.ended)[0], 0, running.output);
      return { [CREDENTIALS]: await readFile(join(running.home, CREDENTIALS), 'utf8') };
    } finally {
      await running.stop();
    }
  },

  /** Its model knows only a tool's name until it has searched for it. */
  async describe(model, tool) {
    await model.use('ToolSearch', { query: `select:mcp__tabwire__${tool}` });
    return JSON.stringify(model.request.tools.find(({ name }) => name === `mcp__tabwire__${tool}`));
  },

  async call(model, tool, input) {
    await this.describe(model, tool);
    return model.use(`mcp__tabwire__${tool}`, input);
  },
};
