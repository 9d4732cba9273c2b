import type { State } from '../types';
import { element, keyedList, type View } from './dom';
import { offersRecord, sessionWarning } from './room';
import { reveal } from './text';
import { waitingSentences } from './waiting';

/** A live region that tells a screen reader once of each request, prompt, notice, warning and error. */
export function announcerView(): View<State> {
  const sentences = keyedList<[string, string]>(
    element('div', { class: 'announcer', 'aria-live': 'polite' }),
    ([key]) => key,
    ([, sentence]) => ({ node: element('p', {}, `Tabwire: ${sentence}`), update: () => undefined }),
  );
  return {
    node: sentences.node,
    update(state) {
      const messages = [
        state.error,
        state.notice,
        sessionWarning(state),
        offersRecord(state) ? 'The session has ended. You can save its record' : null,
        // With no name or count, so that it is said once for a whole run of them.
        state.proposals.length > 0 ? 'Proposals are waiting' : null,
      ].filter((message) => message !== null);
      sentences.update([
        ...waitingSentences(state),
        ...messages.map((message): [string, string] => [message, reveal(message)]),
      ]);
    },
  };
}
