import { join } from 'node:path';
import * as api from '../models/anthropic.mjs';
import { INSTALLED, MADE_UP_KEY, PROMPT } from './launch.mjs';

export const opencode = {
  name: 'opencode',
  api,

  setUp(modelUrl, { url, headers, command, args, env }) {
    const config = {
      model: 'anthropic/claude-sonnet-4-5',
      provider: { anthropic: { options: { baseURL: `${modelUrl}/v1`, apiKey: MADE_UP_KEY } } },
      mcp: {
        tabwire: url
          ? { type: 'remote', url, headers }
          : { type: 'local', command: [command, ...args], environment: env },
      },
    };
    return {
      command: [join(INSTALLED, `opencode-linux-${process.arch}/bin/opencode`), 'run', PROMPT],
      env: { OPENCODE_DISABLE_MODELS_FETCH: '1', OPENCODE_DISABLE_AUTOUPDATE: '1' },
      files: { '.config/opencode/opencode.json': config },
    };
  },

  describe: (model, tool) =>
    JSON.stringify(model.request.tools.find(({ name }) => name === `tabwire_${tool}`)),

  call: (model, tool, input) => model.use(`tabwire_${tool}`, input),
};
