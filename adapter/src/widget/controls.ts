// Small parts that several views share. frame/presses.ts decides which presses of a button count.

import type { User } from '../types';
import type { Context } from './context';
import { type Content, h, type Props, type View } from './dom';
import { type Icon, icon } from './icons';
import type { Question } from './layout';
import { userName } from './text';
import type { Key } from './words/en';

const COPIED_MS = 2000;

/** For a button that widens or ends someone's access. It takes only a deliberate press. */
export const ARMED = { 'data-press': 'armed' };
/** For a button that is meant to be pressed quickly, again and again. */
export const REPEATS = { 'data-press': 'repeats' };

/** A control keeps its English name in any language, so that a test can find it. */
export function named({ words }: Context, key: Key): Props {
  return { 'data-name': words.english(key) };
}

/** `look` is its classes, such as `.primary`. */
export function button(ui: Context, key: Key, onclick: () => unknown, look = '', props?: Props): Content {
  return h(`button${look}`, { ...named(ui, key), onclick, ...props }, ui.t(key));
}

export function iconButton(
  ui: Context,
  key: Key,
  name: Icon,
  onclick: () => unknown,
  props?: Props,
): Content {
  const label = ui.t(key);
  return h(
    'button.icon',
    { ...named(ui, key), onclick, 'aria-label': label, title: label, ...props },
    icon(name),
  );
}

/** Puts a question over the panel, with Cancel before `answers`, which close it. */
export function ask(
  ui: Context,
  applies: Question['applies'],
  title: () => string,
  text: View,
  answers: View,
): void {
  const close = (): void => (ui.layout.question = undefined);
  const view: View = () =>
    h(
      'div.question',
      { role: 'group', 'aria-labelledby': 'question', tabindex: -1 },
      h('h3', { id: 'question' }, title()),
      text(),
      h('div.answers', { onclick: close }, button(ui, 'cancel', close), answers()),
    );
  ui.layout.question = { view, applies };
}

interface Removal {
  /** The question, and what follows from a yes. */
  readonly title: () => string;
  readonly effect: Key;
  readonly applies: Question['applies'];
  readonly run: () => unknown;
}

/** A button for what cannot be undone. It asks first, with a button of the same name. */
export function removalButton(
  ui: Context,
  key: Key,
  { title, effect, applies, run }: Removal,
  look = '',
): Content {
  const text: View = () => h('p.muted', {}, ui.t(effect));
  const answer: View = () => button(ui, key, run, '.primary.danger', ARMED);
  const props = { ...ARMED, 'aria-haspopup': 'dialog' };
  return button(ui, key, () => ask(ui, applies, title, text, answer), `.danger${look}`, props);
}

/** A line that opens to show `content`. Of those in one group, only one is open at a time. */
export function fold(
  ui: Context,
  group: string,
  id: string,
  title: Content,
  content: View,
  props?: Props,
): Content {
  const isOpen = ui.layout.isUnfolded(group, id);
  function onclick({ currentTarget }: MouseEvent): void {
    const node = (currentTarget as Element).parentElement;
    ui.layout.toggleFold(group, id);
    ui.redraw();
    if (!isOpen) requestAnimationFrame(() => node?.scrollIntoView({ block: 'nearest' }));
  }
  return h(
    'div.fold',
    { key: id },
    h('button', { 'aria-expanded': isOpen, onclick, ...props }, title, icon('down')),
    isOpen && h('div.stack', {}, content()),
  );
}

export function titledFold(ui: Context, group: string, key: Key, content: View): Content {
  return fold(ui, group, key, ui.t(key), content, named(ui, key));
}

/** A name, with a guest's or an agent's badge in a box of its own so that no name can push it out of sight. */
export function person({ t }: Context, user: User): Content {
  return h(
    'span.person',
    {},
    h('bdi', {}, userName(user)),
    user.kind !== 'member' && h('span.tag', {}, t(user.kind)),
  );
}

export function avatar(name: string): Content {
  return h('span.avatar', { 'aria-hidden': true, 'data-initial': /[\p{L}\p{N}]/u.exec(name)?.[0] });
}

export function field(ui: Context, key: Key, control: Content, look = ''): Content {
  return h(`label${look}`, {}, h('span', named(ui, key), ui.t(key)), control);
}

export function choice<T extends string>(
  value: T,
  options: readonly (readonly [T, string])[],
  choose: (value: T) => unknown,
): Content {
  const onchange = ({ target }: Event): unknown => choose((target as HTMLSelectElement).value as T);
  return h(
    'select',
    { value, onchange },
    options.map(([value, label]) => h('option', { key: value, value }, label)),
  );
}

export function input(value: string, edit: (value: string) => unknown, props: Props): Content {
  const oninput = ({ target }: Event): unknown => edit((target as HTMLInputElement).value);
  return h('input', { value, oninput, autocomplete: 'off', ...props });
}

/** A handler of `keydown` in a field, which runs for a person's own, single press of Enter. */
export function onEnter(run: (event: KeyboardEvent) => unknown): (event: KeyboardEvent) => void {
  return (event) => {
    const isInField = event.target instanceof HTMLInputElement;
    if (event.key === 'Enter' && isInField && event.isTrusted && !event.repeat && !event.isComposing)
      run(event);
  };
}

/** Text with a button that copies it. `look` is the text's classes. */
export function copyable(ui: Context): (key: Key, text: string, look?: string) => Content {
  let last: { text: string; outcome: Key; until: number } | undefined;
  return (key, text, look = '') => {
    let source: Element;
    async function copy(): Promise<void> {
      try {
        await navigator.clipboard.writeText(text);
        last = { text, outcome: 'copied', until: ui.now() + COPIED_MS };
      } catch {
        // Plain HTTP has no clipboard, and a permissions policy can refuse it.
        getSelection()?.selectAllChildren(source);
        last = { text, outcome: 'copyByHand', until: Infinity };
      }
      ui.redraw();
    }
    const outcome = last?.text === text && last.until > ui.now() ? last.outcome : undefined;
    if (outcome === 'copied') ui.redraw(COPIED_MS);
    return h(
      'div.copyable',
      {},
      h(
        `code.selectable${look}`,
        { translate: 'no', drawn: (node: Element) => (source = node) },
        breakable(text),
      ),
      iconButton(ui, key, outcome === 'copied' ? 'done' : 'copy', copy),
      h('p', { role: 'status', 'data-outcome': outcome }, outcome && ui.t(outcome)),
    );
  };
}

/** A long address then wraps after a slash, and not within a word. */
function breakable(text: string): Content {
  return text.split(/(?<=\w\/)/).map((part) => [part, h('wbr')]);
}

/** A view whose code loads when it is first drawn. Until then it shows `standIn`, and Retry if the load fails. */
export function lazyView<Inputs extends unknown[]>(
  ui: Context,
  load: () => Promise<(...inputs: Inputs) => Content>,
  standIn?: (...inputs: Inputs) => Content,
): (...inputs: Inputs) => Content {
  let view: ((...inputs: Inputs) => Content) | 'unasked' | 'loading' | 'failed' = 'unasked';
  function begin(): void {
    view = 'loading';
    void load()
      .catch(() => 'failed' as const)
      .then((loaded) => {
        view = loaded;
        ui.redraw();
      });
  }
  return (...inputs) => {
    if (typeof view === 'function') return view(...inputs);
    if (view === 'unasked') begin();
    return [
      standIn?.(...inputs),
      view === 'failed'
        ? h('div.empty', {}, h('p', { role: 'alert' }, ui.t('loadFailed')), button(ui, 'retry', begin))
        : h('p.empty', { 'aria-busy': true }, ui.t('loading')),
    ];
  };
}
