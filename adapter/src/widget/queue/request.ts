// The card of someone who asks to use the page.

import type { ApproveOptions, PendingRequest, Role } from '../../types';
import type { Context } from '../context';
import { ARMED, button } from '../controls';
import { type Content, h, type View } from '../dom';
import { Handover } from '../handover';
import type { Key } from '../words/en';
import { type Drag, sender } from './sender';

const TITLES = {
  code: 'requestTitle',
  invite: 'requestByInvite',
  agent_token: 'requestByToken',
  page_token: 'requestByOwn',
} as const;

export function requestView(ui: Context, first: PendingRequest, drag: Drag): View {
  const { handle, t } = ui;
  const { requestId } = first;
  const handover = new Handover(ui);

  return () => {
    const request = ui.state.pendingRequests.find((it) => it.requestId === requestId) ?? first;
    const { driving, canRemember } = request;
    const mayDrive = driving !== 'forbidden';
    const isTaken = driving === 'taken';

    function option(key: Key, hint: string, role: Role, options: ApproveOptions = {}): Content {
      const approve = (): boolean => handle.approve(requestId, role, options);
      const props = { ...ARMED, 'aria-label': t(key), 'aria-description': hint };
      return button(ui, key, approve, options.remember ? '.option.primary' : '.option', props);
    }

    const alwaysHint = mayDrive
      ? `${t('alwaysDriverHint')}${isTaken ? ` ${t('noSeatHint')}` : ''}`
      : t('alwaysObserverHint');
    return [
      sender(ui, { ...request.user, client: request.client }, drag),
      h('h3', {}, t(TITLES[request.via])),
      !mayDrive && h('p.muted', {}, t('mayNotDrive')),
      h(
        'div.options',
        {},
        // The refusal comes first, so that it is the first button a keyboard reaches. It is drawn last.
        button(ui, 'deny', () => handle.deny(requestId)),
        canRemember &&
          option('allowAlways', alwaysHint, mayDrive ? 'driver' : 'observer', { remember: true }),
        mayDrive && option('allowDriver', t(isTaken ? 'noSeatHint' : 'driverHint'), 'driver'),
        option('allowObserver', t('observerHint'), 'observer'),
        // Only this takes a seat from someone.
        isTaken && [handover.view(), option('handOverSeat', handover.effect, 'driver', handover.options)],
      ),
    ];
  };
}
