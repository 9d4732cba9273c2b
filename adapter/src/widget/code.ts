import type { Context } from './context';
import { copyable } from './controls';
import { h, type View } from './dom';

/** The pairing code, and what to do with it. */
export function codeView(ui: Context): View {
  const copy = copyable(ui);
  return () => {
    const { pairing } = ui.state;
    if (!pairing) return h('p.muted', {}, ui.t('noCode'));
    return [copy('copyCode', pairing.code, '.code'), h('p.small', {}, ui.t('codeHint'))];
  };
}
