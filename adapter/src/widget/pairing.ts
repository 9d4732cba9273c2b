// The pairing code and its QR.

import type { Handle, State } from '../types';
import { button } from './button';
import { copyButton, disclosure, qrView } from './controls';
import { element, setText, type View } from './dom';
import { clockTime } from './text';

export function pairingView(handle: Handle): View<State> {
  const code = element('code', { class: 'code', translate: 'no' });
  const qr = qrView('QR code for pairing');
  const hint = element('p', { class: 'muted hint' }, 'Scan with a phone to sign in and ask to join.');
  const clock = element('span', { class: 'clock' });
  const copyResult = element('span', { role: 'status' });
  const copy = copyButton('Copy code', code, copyResult);
  const content = element(
    'div',
    { class: 'pairing' },
    element(
      'div',
      {},
      element('h3', {}, 'Pairing code'),
      code,
      element('p', { class: 'buttons muted' }, clock, copyResult),
      element(
        'div',
        { class: 'buttons' },
        copy,
        button({ label: 'New code', run: () => handle.rotatePairing() }),
      ),
      hint,
    ),
    qr.node,
  );

  const fold = disclosure('', 'Pairing code');
  const node = element('section', {}, content, fold);

  return {
    node,
    update({ pairing, link, session }) {
      // During a session it is folded away, so that the audience does not scan the wrong QR.
      fold.hidden = !session;
      node.className = session ? 'folded' : '';
      const home = session ? fold : node;
      if (content.parentNode !== home) home.append(content);
      node.hidden = !pairing && link !== 'linked';
      code.hidden = copy.hidden = !pairing;
      hint.hidden = !pairing?.url;
      qr.node.classList.toggle('link', !hint.hidden);
      if (code.textContent !== pairing?.code) setText(copyResult, '');
      setText(code, pairing?.code ?? '');
      // A countdown would wake an idle page each second.
      setText(clock, pairing ? `Renews at ${clockTime(pairing.expiresAt)}` : 'None at the moment');
      qr.update(pairing?.url ?? pairing?.code ?? '');
    },
  };
}
