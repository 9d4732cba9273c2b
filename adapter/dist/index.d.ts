import type { AttachOptions, Handle } from './types.js';
export type * from './types.js';
/**
 * Offers this page's WebMCP tools through a relay, and returns the only control over that.
 *
 * @throws {TypeError} If an option is wrong or misspelt.
 */
export declare function attach(options: AttachOptions): Handle;
