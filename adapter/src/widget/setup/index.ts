// The steps that add the page's MCP URL to each client.

import type { Context } from '../context';
import { choice, copyable, field } from '../controls';
import { h, type View } from '../dom';
import { CLIENTS, type ClientId, firstChoice, serverName, stepFor } from './clients';
import css from './setup.css';

export function setupView(ui: Context): View {
  const { t } = ui;
  const [copyUrl, copyStep] = [copyable(ui), copyable(ui)];
  let chosen: ClientId | undefined;
  ui.addStyles(css);

  return () => {
    const { mcpUrl } = ui.state;
    if (!mcpUrl) return h('p.empty', {}, t('notYet'));
    chosen ??= firstChoice(mcpUrl, ui.hasPageToken);
    const step = stepFor(chosen, serverName(ui.name), mcpUrl, ui.hasPageToken);
    const names = [...Object.entries(CLIENTS), ['other', t('otherClient')]] as [ClientId, string][];
    const steps = h(
      'ol.steps',
      {},
      h(
        'li',
        {},
        h(
          'div.stack',
          {},
          field(
            ui,
            'chooseClient',
            choice(chosen, names, (id) => (chosen = id)),
          ),
        ),
      ),
      h(
        'li',
        {},
        h(
          'div.stack',
          {},
          h('p', {}, t(step.key, { file: step.file ?? '' })),
          step.text ? copyStep('copy', step.text) : copyUrl('copyUrl', mcpUrl),
        ),
      ),
      h('li', {}, h('p', {}, t(ui.hasPageToken ? 'stepAsk' : 'stepGiveCode', { name: ui.name }))),
    );
    // The relay gave the URL, so it becomes a link only if it is the web's.
    const href = /^(https?:.*)\/mcp$/.exec(mcpUrl)?.[1]?.concat('/account');
    const link = { href, target: '_blank', rel: 'noopener' };
    return [steps, ui.hasPageToken && href && h('a.small.account', link, t('manage'))];
  };
}
