// Judges a history: every call that clients made, all that the tabs reported, and the audit log.

/** `lost` is a request whose connection broke. Every other failure promises that the write did not run. */
const MAY_HAVE_RUN = ['ok', 'outcome_unknown', 'lost'];
const UNPAIRED = ['not_attached', 'page_gone'];

/**
 * `calls` are `{id, user, tool, outcomes, result}`, with an outcome for each try.
 * `tabs` are `{pageIds, events}`, and an event is a `start`, `end`, `load`, `admit` or `revoke`.
 */
export function violations({ calls, tabs, audit }) {
  const found = [];
  const callOf = new Map(calls.map((call) => [call.id, call]));
  const intents = new Set(audit.filter(({ kind }) => kind === 'intent').map(({ id }) => id));
  const [ran, everRevoked] = [new Set(), new Set()];

  for (const { pageIds, events } of tabs) {
    if (new Set(pageIds).size !== 1) found.push(`${pageIds[0]} had to pair again`);
    const revoked = new Set();
    let writing;
    for (const { event, tool, id, callId, user } of events) {
      if (event === 'revoke') [revoked, everRevoked].forEach((users) => users.add(user));
      if (event === 'admit') revoked.delete(user);
      if (event === 'load' || (event === 'end' && id === writing)) writing = undefined;
      if (event !== 'start') continue;

      if (revoked.has(callOf.get(id).user)) found.push(`${id} ran for a revoked user`);
      if (tool === 'write') {
        if (ran.has(id)) found.push(`${id} ran twice`);
        if (writing) found.push(`${id} overlapped ${writing}`);
        if (!intents.has(callId)) found.push(`${id} ran unaudited`);
        writing = id;
      }
      ran.add(id);
    }
  }

  for (const { id, user, tool, outcomes, result } of calls) {
    if (outcomes.includes('ok') && !ran.has(id)) found.push(`${id} was acknowledged and never ran`);
    if (outcomes.includes('ok') && result !== id) found.push(`${id} got the result of ${result}`);
    if (tool === 'write' && ran.has(id) && !outcomes.some((outcome) => MAY_HAVE_RUN.includes(outcome))) {
      found.push(`${id} ran, and its caller was told ${outcomes}`);
    }
    if (!everRevoked.has(user) && outcomes.some((outcome) => UNPAIRED.includes(outcome))) {
      found.push(`${user} had to pair again`);
    }
  }
  return found;
}
