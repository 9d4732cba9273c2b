import { TabHistory } from '../account/tab-history.js';
import { type Declarations, watchDeclarations } from '../runtime/declarations.js';

/** What the adapter watches from the moment that it loads, before any `attach`. */
export interface PageWatch {
  readonly declarations: Declarations;
  readonly history: TabHistory;
}

export function watchPage(): PageWatch {
  return { declarations: watchDeclarations(), history: new TabHistory() };
}
