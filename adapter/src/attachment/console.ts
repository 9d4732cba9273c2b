// State listeners that write to the console, for the page's author.

import type { Policy, State } from '../types.js';

const LIMITED = ['autoApprove', 'maxDrivers', 'consequential', 'confirmVia', 'invites', 'proposals'] as const;

/** Says, once for each change, what the tenant's ceiling took away. */
export function ceilingWarner(asked: Policy, isInSession: () => boolean): (state: State) => void {
  let logged = '';
  return ({ policy }) => {
    // The page knows what its own session narrows.
    if (isInSession()) return;
    const tightened = LIMITED.filter((field) => policy[field] !== asked[field]);
    const text = tightened.map((field) => `${field} to ${policy[field]}`).join(', ');
    if (text && text !== logged) console.warn(`Tabwire: The tenant's ceiling tightens ${text}.`);
    logged = text;
  };
}
