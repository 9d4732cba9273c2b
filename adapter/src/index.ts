import { attachTo } from './attach.js';
import { readOptions } from './options.js';
import { watchPage } from './page/watch.js';
import type { AttachOptions, Handle } from './types.js';

export type * from './types.js';

const page = typeof document === 'undefined' ? undefined : watchPage();

/**
 * Offers this page's WebMCP tools through a relay, and returns the only control over that.
 *
 * @throws {TypeError} If an option is wrong or misspelt.
 */
export function attach(options: AttachOptions): Handle {
  if (page) return attachTo(page, readOptions(options)).handle;
  throw new TypeError(
    'Tabwire: attach needs a page. Call it from an effect, not while rendering on a server.',
  );
}
