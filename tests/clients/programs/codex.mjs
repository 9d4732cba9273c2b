import { join } from 'node:path';
import * as api from '../models/responses.mjs';
import { INSTALLED, MADE_UP_KEY, PROMPT } from './launch.mjs';

const quoted = JSON.stringify;
const table = (object) => `{ ${Object.entries(object).map(([key, value]) => `${key} = ${quoted(value)}`)} }`;

export const codex = {
  name: 'Codex',
  api,

  /** Without `mayWrite` its approvals are the defaults, under which `exec` refuses a destructive tool. */
  setUp(modelUrl, { url, headers, command, args, env }, { mayWrite }) {
    const config = [
      'model_provider = "scripted"',
      '[model_providers.scripted]',
      'name = "scripted"',
      `base_url = "${modelUrl}/v1"`,
      'env_key = "MODEL_KEY"',
      'wire_api = "responses"',
      '[mcp_servers.tabwire]',
      ...(url
        ? [`url = ${quoted(url)}`, `http_headers = ${table(headers)}`]
        : [`command = ${quoted(command)}`, `args = ${quoted(args)}`, `env = ${table(env)}`]),
      ...(mayWrite ? ['default_tools_approval_mode = "approve"'] : []),
    ];
    const program = join(INSTALLED, '@openai/codex/bin/codex.js');
    return {
      command: [process.execPath, program, 'exec', '--skip-git-repo-check', PROMPT],
      env: { MODEL_KEY: MADE_UP_KEY },
      files: { '.codex/config.toml': config.join('\n') },
    };
  },

  /** Its model looks tools up, and calls them, from a script. */
  async describe(model, tool) {
    const script = `text(ALL_TOOLS.find(({ name }) => name === 'mcp__tabwire__${tool}').description)`;
    return (await model.use('exec', script)).text;
  },

  /** The script passes on only the structured content of a result that has any, as Codex does outside scripts. */
  call(model, tool, input) {
    const script = `
      const { content, structuredContent } = await tools.mcp__tabwire__${tool}(${quoted(input)});
      if (structuredContent) text(structuredContent);
      else for (const block of content) block.type === 'image' ? image(block) : text(block.text);`;
    return model.use('exec', script);
  },
};
