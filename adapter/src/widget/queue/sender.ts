import type { Caller } from '../../types';
import type { Context } from '../context';
import { avatar, person } from '../controls';
import { type Content, h } from '../dom';
import { clientName } from '../text';

export type Drag = (event: PointerEvent) => void;

/** The head of a card: who asks, and with which client. */
export function sender(ui: Context, caller: Caller, onpointerdown: Drag): Content {
  const { client } = caller;
  return h(
    'div.sender',
    { onpointerdown },
    avatar(caller.name),
    h(
      'div',
      {},
      person(ui, caller),
      // The name is cut short before the warning is.
      h(
        'p.small.client',
        {},
        client
          ? [h('bdi.clipped', {}, clientName(client)), h('span', {}, ui.t('unverified'))]
          : ui.t('unnamedClient'),
      ),
    ),
  );
}
