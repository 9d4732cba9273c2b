import { join } from 'node:path';
import * as api from '../models/anthropic.mjs';
import { INSTALLED, MADE_UP_KEY, PROMPT } from './launch.mjs';

export const claudeCode = {
  name: 'Claude Code',
  api,

  setUp(modelUrl, { url, headers, command, args, env }) {
    const tabwire = url ? { type: 'http', url, headers } : { command, args, env };
    return {
      command: [
        join(INSTALLED, `@anthropic-ai/claude-code-linux-${process.arch}/claude`),
        ...['-p', PROMPT, '--mcp-config', 'mcp.json', '--allowedTools', 'mcp__tabwire'],
      ],
      env: {
        ANTHROPIC_BASE_URL: modelUrl,
        ANTHROPIC_API_KEY: MADE_UP_KEY,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      },
      files: { 'mcp.json': { mcpServers: { tabwire } } },
    };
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
