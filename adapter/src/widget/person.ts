import type { User } from '../types';
import { element, setText, type View } from './dom';
import { userName } from './text';

/** A name, with a guest's or an agent's badge in a box of its own so that no name can push it out of sight. */
export function personView(): View<User> {
  const name = element('bdi');
  const badge = element('span', { class: 'tag' });
  return {
    node: element('div', { class: 'person' }, name, badge),
    update(user) {
      setText(name, userName(user));
      setText(badge, user.kind);
      badge.hidden = user.kind === 'member';
    },
  };
}
