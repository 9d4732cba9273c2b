// The card of a prompt or a proposal: who wants which tool to run, and with what.

import type { WaitingCall } from '../../types';
import type { Context } from '../context';
import { named } from '../controls';
import { type Content, h, type View } from '../dom';
import { reveal } from '../text';
import type { Key } from '../words/en';
import { argumentFields, humanize } from './arguments';
import { descriptionView } from './description';
import { type Drag, sender } from './sender';

export function callView(ui: Context, lead: Key, call: WaitingCall, drag: Drag, answers: View): View {
  const { t } = ui;
  const description = descriptionView(ui, call);
  // Never cut: the operator must be able to read all that they approve.
  const raw = h('pre.selectable', { translate: 'no' }, reveal(call.arguments));
  let fields: { locale: string; content: Content } | undefined;
  let showsRaw = false;

  function markOverflow(node: HTMLElement): void {
    node.toggleAttribute('data-more', node.scrollHeight - node.scrollTop - node.clientHeight > 2);
  }

  return () => {
    const { locale } = ui.words;
    if (fields?.locale !== locale) fields = { locale, content: argumentFields(ui, call) };
    const toggle = { ...named(ui, 'raw'), 'aria-pressed': showsRaw, onclick: () => (showsRaw = !showsRaw) };
    return [
      sender(ui, call.caller, drag),
      h(
        'div',
        {},
        h('p.muted', {}, t(lead)),
        h('h3.title', {}, reveal(call.title.trim() || humanize(call.tool))),
        // The title is only the page's claim.
        h(
          'div.row',
          {},
          h('code.small', { translate: 'no' }, reveal(call.tool)),
          fields.content && h('button.link', toggle, t('raw')),
        ),
      ),
      description(),
      h(
        'div.arguments',
        { role: 'group', 'aria-label': t('arguments'), tabindex: 0, drawn: markOverflow },
        (!showsRaw && fields.content) || raw,
        h('p.more', { 'aria-hidden': true }, h('span', {}, t('scrollForMore'))),
      ),
      h('div.answers', {}, answers()),
    ];
  };
}
