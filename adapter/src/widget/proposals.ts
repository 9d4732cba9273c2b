// Observers' proposals, one at a time, so that twenty take no more room than one.

import type { Handle, Proposal, State } from '../types';
import { button, iconButton } from './button';
import { element, keyedList, setText, type View } from './dom';
import { markedName, reveal } from './text';
import { callCard } from './waiting';

export function proposalsView(handle: Handle): View<State> {
  const shown = keyedList<Proposal>(
    element('div'),
    (proposal) => proposal.proposalId,
    (proposal) => proposalCard(handle, proposal),
  );
  const position = element('span', { class: 'clock' });
  const node = element(
    'section',
    { class: 'proposals', tabindex: '-1', 'aria-label': 'Proposals' },
    element(
      'div',
      { class: 'buttons' },
      element('h3', {}, 'Proposals'),
      iconButton('Previous proposal', 'previous', () => turn(-1)),
      position,
      iconButton('Next proposal', 'next', () => turn(1)),
      button({ label: 'Dismiss all', run: () => handle.dismissAllProposals() }, 'quiet danger'),
    ),
    shown.node,
  );
  let pending: readonly Proposal[] = [];
  let index = 0;

  function turn(step: number): void {
    index = (index + step + pending.length) % pending.length;
    draw();
  }

  function draw(): void {
    setText(position, `${index + 1} of ${pending.length}`);
    shown.update(pending.slice(index, index + 1));
  }

  return {
    node,
    update({ proposals }) {
      // The one being read stays. Once it goes, the next that is still pending follows, or else the oldest.
      const indexes = pending
        .slice(index)
        .map(({ proposalId }) => proposals.findIndex((it) => it.proposalId === proposalId));
      index = indexes.find((found) => found >= 0) ?? 0;
      pending = proposals;
      node.hidden = pending.length === 0;
      draw();
    },
  };
}

function proposalCard(handle: Handle, proposal: Proposal): View<Proposal> {
  const { proposalId, caller, tool } = proposal;
  const reason = element('input', {
    class: 'wide',
    maxlength: '200',
    autocomplete: 'off',
    placeholder: 'Reason for dismissing (optional)',
    'aria-label': 'Reason for dismissing',
  });
  const dismiss = (): boolean => handle.dismissProposal(proposalId, reason.value.trim() || undefined);
  return callCard(
    `${markedName(caller)} proposes to run ${reveal(tool)}`,
    'Proposes to run ',
    proposal,
    reason,
    button({ label: 'Dismiss', run: dismiss }),
    button(
      { label: 'Accept and run', grants: true, run: () => handle.acceptProposal(proposalId) },
      'primary',
    ),
  );
}
