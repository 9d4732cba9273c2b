// Forms, and actions that wait for the relay.

import type { Result } from '../../types';
import type { Context } from '../context';
import { ARMED, button, field, input, onEnter } from '../controls';
import { type Content, h } from '../dom';
import { reveal } from '../text';
import type { Key } from '../words/en';

/** One at a time: it takes no second press while it waits, and then says why it failed. */
export class Request {
  readonly #ui: Context;
  #isWaiting = false;
  #failure?: Result & { ok: false };

  constructor(ui: Context) {
    this.#ui = ui;
  }

  async send(ask: () => Promise<Result>): Promise<void> {
    if (this.#isWaiting) return;
    this.#isWaiting = true;
    this.#failure = undefined;
    this.#ui.redraw();
    try {
      const result = await ask();
      if (!result.ok) this.#failure = result;
    } finally {
      this.#isWaiting = false;
      this.#ui.redraw();
    }
  }

  button(key: Key, run: () => unknown, look = ''): Content {
    return button(this.#ui, key, run, look, { ...ARMED, 'aria-busy': this.#isWaiting });
  }

  failure(): Content {
    const failed = this.#failure;
    if (!failed) return null;
    return alert(failed.code === 'bad_option' ? reveal(failed.reason) : this.#ui.t(`failure.${failed.code}`));
  }

  /** Fields, and the button that sends them once they are valid. */
  form(key: Key, ask: () => Promise<Result>, ...fields: Content[]): Content {
    let node: HTMLElement;
    const submit = (): void => {
      // The browser says what is wrong, at the field.
      if ([...node.querySelectorAll('input')].every((it) => it.reportValidity())) void this.send(ask);
    };
    const props = { onkeydown: onEnter(submit), drawn: (form: HTMLElement) => (node = form) };
    return [h('div.form', props, fields, this.button(key, submit, '.primary.wide')), this.failure()];
  }
}

export function alert(text: string): Content {
  return h('p.error', { key: text, role: 'alert', drawn: bringIntoView }, text);
}

/** Scrolls to a node when it is first drawn. */
export function bringIntoView(node: HTMLElement): void {
  if (node.dataset.seen) return;
  node.dataset.seen = 'true';
  node.scrollIntoView({ block: 'nearest' });
}

export function labelField(ui: Context, value: string, edit: (text: string) => unknown, look = ''): Content {
  return field(ui, 'label', input(value, edit, { maxlength: 60, placeholder: ui.t('optional') }), look);
}

export function numberField(
  ui: Context,
  key: Key,
  value: string,
  edit: (text: string) => unknown,
  [min, max]: [number, number],
): Content {
  return field(ui, key, input(value, edit, { type: 'number', required: '', min, max }));
}

export function durationName(ui: Context, count: number, unit: 'minute' | 'hour'): string {
  return count.toLocaleString(ui.words.locale, { style: 'unit', unit, unitDisplay: 'long' });
}
