import { join } from 'node:path';
import * as api from '../models/gemini.mjs';
import { INSTALLED, MADE_UP_KEY, PROMPT } from './launch.mjs';

export const geminiCli = {
  name: 'Gemini CLI',
  api,

  setUp(modelUrl, { url, headers, command, args, env }) {
    const tabwire = { ...(url ? { httpUrl: url, headers } : { command, args, env }), trust: true };
    const settings = {
      mcpServers: { tabwire },
      security: { auth: { selectedType: 'gemini-api-key' }, folderTrust: { enabled: false } },
      privacy: { usageStatisticsEnabled: false },
    };
    return {
      command: [
        process.execPath,
        join(INSTALLED, '.bin/gemini'),
        '--model',
        'gemini-3-pro-preview',
        '-p',
        PROMPT,
      ],
      env: { GOOGLE_GEMINI_BASE_URL: modelUrl, GEMINI_API_KEY: MADE_UP_KEY, GEMINI_CLI_NO_RELAUNCH: 'true' },
      files: { '.gemini/settings.json': settings },
    };
  },

  describe(model, tool) {
    const declared = model.request.tools.flatMap((group) => group.functionDeclarations);
    return JSON.stringify(declared.find(({ name }) => name === `mcp_tabwire_${tool}`));
  },

  /** It adds this key to each tool's schema, and passes it on. */
  call: (model, tool, input) => model.use(`mcp_tabwire_${tool}`, { ...input, wait_for_previous: true }),
};
