// The card of someone who asks to use the page.

import type { PendingRequest, Role } from '../../types';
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
    const replacement = driving === 'taken' ? handover.options : undefined;

    function option(key: Key, role: Role, hint: string, look: string, remember?: true): Content {
      const options = { ...(role === 'driver' && replacement), ...(remember && { remember }) };
      const approve = (): boolean => handle.approve(requestId, role, options);
      const description = role === 'driver' && replacement ? `${hint} ${handover.effect}` : hint;
      return button(ui, key, approve, `.option${look}`, {
        ...ARMED,
        'aria-label': t(key),
        'aria-description': description,
      });
    }

    return [
      sender(ui, { ...request.user, client: request.client }, drag),
      h('h3', {}, t(TITLES[request.via])),
      driving === 'taken' && handover.view(),
      !mayDrive && h('p.muted', {}, t('mayNotDrive')),
      h(
        'div.options',
        {},
        // The refusal comes first, so that it is the first button a keyboard reaches. It is drawn last.
        button(ui, 'deny', () => handle.deny(requestId)),
        canRemember &&
          option(
            'allowAlways',
            mayDrive ? 'driver' : 'observer',
            t(mayDrive ? 'alwaysDriverHint' : 'alwaysObserverHint'),
            '.primary',
            true,
          ),
        mayDrive && option('allowDriver', 'driver', t('driverHint'), ''),
        option('allowObserver', 'observer', t('observerHint'), ''),
      ),
    ];
  };
}
