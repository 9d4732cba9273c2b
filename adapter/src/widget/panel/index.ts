// The panel below its bar: the tabs, and the view of the chosen one.

import type { Context } from '../context';
import { button, lazyView } from '../controls';
import { h, type View } from '../dom';
import type { Tab } from '../layout';
import { canShare } from '../room';
import { PANEL_ENGLISH } from '../words/en-panel';
import { activityView } from './activity';
import { connectView } from './connect';
import css from './panel.css';
import { peopleView } from './people';

export function panelView(ui: Context): View {
  const { layout } = ui;
  ui.words.addEnglish(PANEL_ENGLISH);
  ui.addStyles(css);
  const views: Record<Tab, View> = {
    connect: connectView(ui),
    people: peopleView(ui),
    share: lazyView(ui, async () => (await import('../share/index.js')).shareView(ui)),
    activity: activityView(ui),
  };

  return () => {
    const { tab, question } = layout;
    if (!tab) return null;
    const tabs = (Object.keys(views) as Tab[]).filter((it) => it !== 'share' || canShare(ui.state));
    const inert = question ? '' : undefined;
    return h(
      'div.panel',
      {},
      h(
        'div.tabs',
        { inert },
        tabs.map((it) => button(ui, it, () => layout.open(it), '', { key: it, 'aria-current': it === tab })),
      ),
      h(
        'div.stack.body',
        { key: tab, role: 'group', 'aria-label': ui.t(tab), tabindex: 0, inert },
        views[tab](),
      ),
      question && h('div.scrim', {}, question.view()),
    );
  };
}
