// Takes one call through the page's runtime to its handler, and recovers what the runtime loses on the way back.

import { messageOf, toText } from '../util/text.js';
import { hintsOf, type Listed } from './catalog.js';
import { type Declaration, type Declarations, type Interception, textOf } from './declarations.js';
import { type FormEvents, watchForm } from './form.js';
import { type Output, readResult } from './result.js';
import type { RunOptions } from './source.js';

/** What the page did just before a handler would have started. */
export type Change = 'moved' | 'changed' | 'gone';

export type Outcome =
  | { readonly kind: 'output'; readonly output: Output }
  | { readonly kind: 'notRun'; readonly change: Change }
  /** The runtime gave up on a handler that may still be running. */
  | { readonly kind: 'lost' };

export interface Call extends RunOptions, FormEvents {
  readonly inputJson: string;
  /** It has waited, so it runs only on the tool as that was described, and only where it was asked. */
  readonly isBound: boolean;
  readonly isImageTool: boolean;
  readonly hasMoved: () => boolean;
  /** Runs the page's handler, where the adapter is the one to call it. */
  readonly enter: (handler: () => unknown) => unknown;
}

/** Never rejects. */
export async function execute(listed: Listed, call: Call, declarations: Declarations): Promise<Outcome> {
  const { descriptor, source, isWatched } = listed;
  const { inputJson, signal } = call;
  const { byName, interceptions } = declarations;
  const earlyChange = changeSince(listed, isWatched ? byName.get(descriptor.name)?.at(-1) : undefined, call);
  if (earlyChange) return { kind: 'notRun', change: earlyChange };

  let change: Change | undefined;
  let handled: Promise<unknown> | undefined;
  const interception: Interception = {
    matches: (name, input) => isWatched && name === descriptor.name && isSameInput(input, inputJson),
    run(declaration, handler) {
      // Chromium starts the handler some tasks later, and takes whichever tool has the name by then.
      change = changeSince(listed, declaration, call);
      if (change) throw new Error('The page has changed.');
      return (handled = new Promise((resolve) => resolve(call.enter(handler))));
    },
  };
  interceptions.add(interception);
  const form = listed.form && watchForm(listed.form, call);
  try {
    const running = new Promise((resolve) => resolve(source.execute?.(descriptor, inputJson, call)));
    const result = await (form?.result(running) ??
      running.catch(async (error: unknown) => {
        // Chromium hides what a handler threw. A runtime also fails a handler that has run well, if its
        // tool was unregistered meanwhile or its result is not JSON.
        const own = await handled;
        if (!handled || signal.aborted) throw error;
        return own;
      }));
    // An old runtime turns what a handler throws into a result.
    if (change) return { kind: 'notRun', change };
    // Chromium gives null for text that has half a surrogate pair.
    const own = result ?? (await handled);
    return { kind: 'output', output: readResult(resultText(own), call.isImageTool) };
  } catch (error) {
    if (change) return { kind: 'notRun', change };
    if (error instanceof DOMException && error.message === 'Tool unregistered') return { kind: 'lost' };
    return { kind: 'output', output: { ...readResult(messageOf(error), false), failed: true } };
  } finally {
    interceptions.delete(interception);
    form?.stop();
  }
}

/** The relay keeps the client's own spelling of the JSON, so the two texts may differ. */
function isSameInput(input: unknown, json: string): boolean {
  const text = JSON.stringify(input);
  return text === json || text === JSON.stringify(JSON.parse(json));
}

function resultText(result: unknown): string {
  try {
    return toText(result);
  } catch (error) {
    return `The tool ran, and its result is not JSON: ${messageOf(error)}`;
  }
}

/** What the core cannot know yet, since a listing takes a moment. `now` is the tool's declaration. */
function changeSince(listed: Listed, now: Declaration | undefined, call: Call): Change | undefined {
  const { tool, descriptor, declaration, form, formDescription } = listed;
  if (call.isBound && call.hasMoved()) return 'moved';
  if (now && now === declaration) return undefined;
  if (!now && declaration) return 'gone';
  const isRedescribed = now
    ? now.text !== (declaration?.text ?? textOf(descriptor))
    : form && (!form.isConnected || form.getAttribute('tooldescription') !== formDescription);
  if (call.isBound && isRedescribed) return 'changed';
  if (!now) return undefined;
  // Even a call that has not waited was checked only against the hints that were listed.
  const { readOnly, consequential, debugging } = hintsOf(now);
  const wasDebugging = hintsOf(declaration ?? descriptor).debugging;
  const isRiskier =
    (tool.readOnly && !readOnly) || (consequential && !tool.consequential) || (debugging && !wasDebugging);
  return isRiskier ? 'changed' : undefined;
}
