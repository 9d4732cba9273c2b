// The conformance suite imports `fs.globSync`, which Node 20 lacks and its server scenarios never call.
// Loaded with --import, this file adds the name, and is its own module hook.

import { register } from 'node:module';
import { isMainThread } from 'node:worker_threads';

const FS = "data:text/javascript,export * from 'node:fs'; export const globSync = undefined;";

export function resolve(specifier, context, next) {
  const isSuite = context.parentURL?.includes('/@modelcontextprotocol/conformance/');
  return next(isSuite && specifier === 'fs' ? FS : specifier, context);
}

if (isMainThread) register(import.meta.url);
