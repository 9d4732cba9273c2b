// How to connect an assistant: by the pairing code, or on a page that knows its user, by the MCP URL.

import { codeView } from '../code';
import type { Context } from '../context';
import { button, lazyView, titledFold } from '../controls';
import { h, type View } from '../dom';
import { clockTime } from '../text';

export function connectView(ui: Context): View {
  const { t } = ui;
  const code = codeView(ui);
  const qr = lazyView(ui, async () => (await import('../qr.js')).qrCode);
  const setup = lazyView(ui, async () => (await import('../setup/index.js')).setupView(ui));

  const pairing: View = () => {
    const { pairing } = ui.state;
    const phone: View = () => [
      pairing && h('div.picture', {}, qr(t('qrOfCode'), pairing.url ?? pairing.code)),
      pairing?.url && h('p.small.centred', {}, t('scanHint')),
    ];
    return [
      code(),
      h(
        'div.row',
        {},
        // A countdown would wake an idle page each second.
        h('p.small', {}, pairing && t('renewsAt', { time: clockTime(ui, pairing.expiresAt) })),
        button(ui, 'newCode', () => ui.handle.rotatePairing()),
      ),
      pairing && titledFold(ui, 'code', 'qrCode', phone),
    ];
  };

  return () => {
    const { link, error } = ui.state;
    if (link !== 'linked')
      return h('p.empty', {}, t(link === 'connecting' && !error ? 'connecting' : 'notYet'));
    return ui.hasPageToken
      ? [h('h3', {}, t('launcher')), setup(), titledFold(ui, 'connect', 'useCode', pairing)]
      : [h('h3', {}, t('pairingCode')), pairing(), titledFold(ui, 'code', 'firstTime', setup)];
  };
}
