import type { User } from '../people.js';
import type { SessionRecord } from './types.js';

type Cell = string | null;

/** For people to read. `tabwire audit match` takes the JSON. */
export function toMarkdown(record: SessionRecord): string {
  const { pageId, number, session, startedAt, endedAt, attachments, calls, proposals, dropped } = record;
  return [
    `# Session record${session?.label ? `: ${text(session.label)}` : ''}\n`,
    `Page ${text(pageId)}, record ${number}, from ${startedAt}${endedAt ? ` to ${endedAt}` : ''}.\n`,
    section(
      'People',
      ['Who', 'Role', 'Joined', 'Left'],
      attachments.map((stay) => [
        person(stay),
        [stay.role, ...stay.roleChanges.map(({ role, at }) => `${role} from ${at}`)].join(', '),
        stay.joinedAt,
        stay.leftAt,
      ]),
      dropped.attachments,
    ),
    section(
      'Calls',
      ['Time', 'Who', 'Tool', 'Outcome', 'Confirmed in', 'Proposal', 'Call'],
      calls.map((call) => [
        call.at,
        person(call),
        ...[call.tool, call.outcome, call.confirmedIn, call.proposalId, call.callId].map(text),
      ]),
      dropped.calls,
    ),
    section(
      'Proposals',
      ['Time', 'Who', 'Tool', 'Status', 'Proposal'],
      proposals.map((one) => [one.at, person(one), ...[one.tool, one.status, one.proposalId].map(text)]),
      dropped.proposals,
    ),
  ].join('\n');
}

function section(title: string, heading: string[], rows: Cell[][], dropped: number): string {
  const lines = [heading, heading.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |\n`);
  const more = dropped ? `\nThe record was full, and left out ${dropped} more.\n` : '';
  return `## ${title}\n\n${rows.length ? lines.join('') : 'None.\n'}${more}`;
}

function person({ name, kind, userId }: User): string {
  return `${text(name)} (${kind}, ${text(userId)})`;
}

/** A code span, in which Markdown reads no markup, HTML, link or mention. */
function text(value: Cell): string {
  const line = (value ?? '')
    .replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, ' ')
    // Renderers disagree on escaping these two, so they give way to look-alikes.
    .replaceAll('`', 'ˋ')
    .replaceAll('|', '∣')
    .trim();
  return line && `\`${line}\``;
}
