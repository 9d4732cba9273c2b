// What a demo takes from whoever serves it: a relay, or the static site.

import type * as Adapter from '../../adapter/src/index';
import { element, setText } from './dom';

/** Also provides WebMCP, where the browser has none. If it cannot load, the page says so. */
export async function loadAdapter(): Promise<typeof Adapter> {
  try {
    return (await import(new URL('../adapter/index.js', location.href).href)) as typeof Adapter;
  } catch (error) {
    setText(element('#problem', HTMLElement), 'The adapter did not load. Start the relay, then reload.');
    throw error;
  }
}

/** The page's own host. The static site has no relay, so it names a script that asks the visitor for one. */
export async function findRelay(): Promise<string> {
  const chooser = document.querySelector<HTMLLinkElement>('link#relay-chooser');
  if (!chooser) return `${location.origin.replace(/^http/, 'ws')}/page`;
  const { chooseRelay } = (await import(chooser.href)) as { chooseRelay: () => Promise<string> };
  return chooseRelay();
}
