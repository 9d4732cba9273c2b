// All that the layer holds: a notice, the queue, the pill or the panel, and what a screen reader is told.

import { codeView } from '../code';
import type { Context } from '../context';
import { button, iconButton, lazyView, REPEATS } from '../controls';
import { type Content, h, type View } from '../dom';
import { queueView, sentenceFor } from '../queue/index';
import { canRetry, unsavedRecords, urgent } from '../room';
import { noticeText, reveal, sessionWarning } from '../text';
import { bar } from './bar';
import type { Position } from './position';

export function widgetView(ui: Context, position: Position): View {
  const queue = queueView(ui, position.drag);
  const code = codeView(ui);
  const panel = lazyView(ui, async () => (await import('../panel/index.js')).panelView(ui));
  const grip: View = () =>
    iconButton(ui, 'move', 'grip', position.toNextCorner, {
      ...REPEATS,
      title: ui.t('moveHint'),
      'data-grip': '',
      onkeydown: position.step,
    });

  let closedNotice: string | null = null;

  return () => {
    const { dock, showsQueue } = ui.layout;
    const isPanel = dock === 'panel';
    const [text, warning] = [noticeText(ui), sessionWarning(ui)];
    if (text !== closedNotice) closedNotice = null;
    const notice = text !== closedNotice && [
      h('p', {}, text),
      iconButton(ui, 'close', 'close', () => (closedNotice = text)),
    ];
    return [
      notice && !isPanel && h('div.surface.toast', {}, h('div.row', {}, notice)),
      showsQueue && queue(),
      dock !== 'none' &&
        h(
          'div.surface.dock',
          { 'data-dock': dock, role: 'group', 'aria-label': ui.name, tabindex: -1 },
          bar(ui, grip, position.drag),
          dock !== 'pill' && [
            isPanel ? panel() : ui.state.link === 'linked' && h('div.stack.brief', {}, code()),
            linkProblem(ui),
            isPanel && warning && h('p.banner', {}, warning),
            isPanel && notice && h('div.banner.row', {}, notice),
          ],
        ),
      announcer(ui),
    ];
  };
}

/** It is below the rest, so that its coming moves no button. */
function linkProblem(ui: Context): Content {
  const { state, t } = ui;
  if (!state.error && !canRetry(state)) return null;
  return h(
    'div.banner.row',
    {},
    h(
      'div',
      {},
      h('strong', {}, t(state.link === 'reconnecting' ? 'offlineHint' : 'cannotConnect')),
      // It is for whoever runs the site.
      state.error && h('p.small', { lang: 'en' }, reveal(state.error)),
    ),
    canRetry(state) && button(ui, 'retry', () => ui.handle.reconnect()),
  );
}

/** A live region that tells a screen reader once of each request, prompt, notice, warning and error. */
function announcer(ui: Context): Content {
  const { state, t } = ui;
  const waits = urgent(state).map((it) => [it.key, `${sentenceFor(ui, it)} ${t('shortcutHint')}`] as const);
  const messages = [
    state.error && ui.layout.dock !== 'none' && t('cannotConnect'),
    noticeText(ui),
    sessionWarning(ui),
    unsavedRecords(state).length > 0 && t('sessionEnded'),
    // With no name or count, so that each is said once for a whole run of them.
    state.proposals.length > 0 && t('proposalsWait'),
    state.roster.length > 0 && t('connected'),
  ].flatMap((text) => (text ? [[text, text] as const] : []));
  return h(
    'div.announcer',
    { 'aria-live': 'polite' },
    [...waits, ...messages].map(([key, text]) => h('p', { key }, `${ui.name}: ${text}`)),
  );
}
