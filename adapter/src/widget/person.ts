import type { User } from '../types';
import { element, setText, type View } from './dom';
import { userName } from './text';

/** A name, with a guest's mark in a box of its own so that no name can push it out of sight. */
export function personView(): View<User> {
  const name = element('bdi');
  const guest = element('span', { class: 'tag' }, 'guest');
  return {
    node: element('div', { class: 'person' }, name, guest),
    update(user) {
      setText(name, userName(user));
      guest.hidden = user.kind !== 'guest';
    },
  };
}
