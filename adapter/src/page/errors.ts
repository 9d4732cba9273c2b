import type { State } from '../types.js';

/** Logs each error once, however often the link fails with it. */
export function errorLogger(): (state: State) => void {
  let logged: string | null = null;
  return ({ error }) => {
    if (error && error !== logged) console.error('%s', `Tabwire: ${error}`);
    logged = error;
  };
}
