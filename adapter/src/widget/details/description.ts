// The page's own line in a prompt. The page may be slow to give it, or fail.

import type { WaitingCall } from '../../types';
import type { Context } from '../context';
import { h, type View } from '../dom';
import { reveal } from '../text';

/** After this the operator is reading, so the card keeps its size. */
const PROMPTLY_MS = 300;

export function descriptionView(ui: Context, { tool, caller, arguments: json }: WaitingCall): View {
  const { describe } = ui.options;
  if (!describe) return () => null;
  const askedAt = performance.now();
  let outcome: { text: string } | 'waiting' | 'failed' = 'waiting';
  let keepsSize = true;

  function settle(result: typeof outcome): void {
    outcome = result;
    keepsSize = performance.now() - askedAt > PROMPTLY_MS;
    ui.redraw();
  }

  new Promise((resolve) => {
    resolve(describe({ tool, caller, arguments: JSON.parse(json || '{}') as Record<string, unknown> }));
  }).then(
    (text) => settle({ text: typeof text === 'string' ? reveal(text.trim()) : '' }),
    (error: unknown) => {
      console.error('Tabwire: ui.describe failed.', error);
      settle('failed');
    },
  );

  return () => {
    const text =
      typeof outcome === 'object' ? outcome.text : ui.t(outcome === 'failed' ? 'describeFailed' : 'loading');
    if (!text && !keepsSize) return null;
    const drawn = (node: HTMLElement): void => {
      if (node.scrollHeight > node.clientHeight) node.tabIndex = 0;
    };
    const props = {
      'data-fixed': keepsSize,
      'data-given': typeof outcome === 'object',
      'aria-live': 'polite',
      drawn,
    };
    return h('p.description', props, text);
  };
}
