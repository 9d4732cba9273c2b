import type { Caller } from './people.js';

/** A call that waits for the operator, as the page's `describe` sees it. */
export interface DescribedCall {
  readonly tool: string;
  readonly arguments: Readonly<Record<string, unknown>>;
  readonly caller: Caller;
}

export interface UiOptions {
  /** The product's name, which the widget shows in place of Tabwire. */
  readonly name?: string;
  /** With `launcher` or `hidden`, the page loads little and opens no socket until the widget is used. */
  readonly start?: 'open' | 'launcher' | 'hidden';
  /** Replaces the widget's texts, by their keys. */
  readonly strings?: Readonly<Record<string, string>>;
  /** Gives a prompt a line of the page's own, such as an order's total. */
  readonly describe?: (call: DescribedCall) => string | undefined | Promise<string | undefined>;
}
