// A document's tools are kept on the document, where each frame's copy of the polyfill finds them.

import { sameOriginWindows } from './windows.js';

/** A tool as `getTools` lists it, but for its window and origin. */
export interface Definition {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly inputSchema?: object;
  readonly annotations?: object;
}

export interface Registration {
  /** The JSON of its definition. */
  readonly json: string;
  /** A form resolves to null if it navigates. `activate` tells the page that the call has started. */
  readonly execute: (input: object, signal: AbortSignal, activate: () => void) => unknown;
  readonly form?: HTMLFormElement;
}

export interface Registry {
  readonly context: EventTarget;
  readonly tools: Map<string, Registration>;
}

export const REGISTRY = Symbol.for('tabwire.modelContext');

export type Host = Document & { [REGISTRY]?: Registry };

export const isToolName = (name: string): boolean => /^[\w.-]{1,128}$/.test(name);

export async function announceChange(): Promise<void> {
  await Promise.resolve();
  for (const { document } of sameOriginWindows())
    (document as Host)[REGISTRY]?.context.dispatchEvent(new Event('toolchange'));
}
