// Saves or discards a session record. Reading one copies a lot, so only a click does it.

import { toMarkdown } from '../record/markdown';
import type { Handle, RecordId, RecordName, RecordSummary, SessionRecord, State } from '../types';
import { button } from './button';
import { buttons, disclosure, field } from './controls';
import { element, keyedList, setText, type View } from './dom';
import { unsavedRecords } from './room';
import { clockTime, reveal } from './text';

type Which = RecordName | RecordId;

const CONTENTS = 'Who joined and what they called, without arguments or results.';
const ADVICE = 'Save its record before you close this tab. It lists who joined and what they called.';
const MISSING = 'There is no such record.';
const MAX_LABEL_IN_NAME = 40;

export function recordSection(handle: Handle): View<State> {
  const which = element('select');
  const options = keyedList<RecordSummary>(
    which,
    ({ recordId }) => recordId,
    ({ recordId }) => {
      const node = element('option', { value: recordId });
      return { node, update: (record) => setText(node, `${title(record)}${record.saved ? ' (saved)' : ''}`) };
    },
  );
  const status = element('p', { class: 'muted', role: 'status' });
  const chosen = (): Which => (which.value || 'current') as Which;
  const tell = (text: string): void => setText(status, text);
  function discard(): void {
    const name = which.selectedOptions[0]?.text;
    tell(name && handle.discardRecord(chosen()) ? `Discarded: ${name}` : 'There is nothing to discard.');
  }
  let currentId: RecordId | undefined;
  which.addEventListener('change', () => tell(''));
  return {
    node: disclosure(
      'share',
      'Session record',
      element('p', { class: 'muted' }, CONTENTS),
      field('Record', which),
      buttons(...saveButtons(handle, chosen, tell), discardButton(discard)),
      status,
    ),
    update({ records }) {
      options.update(records);
      const current = records.find(({ endedAt }) => !endedAt)?.recordId;
      if (current === currentId) return;
      which.value = (currentId = current) ?? '';
      tell('');
    },
  };
}

/** A card for each ended session whose record is not saved. They make way while a session runs. */
export function recordOffers(handle: Handle): View<State> {
  // A card stays after a save, for the other format, until it is closed.
  const [offered, closed] = [new Set<RecordId>(), new Set<RecordId>()];
  const cards = keyedList<RecordSummary>(
    element('div'),
    ({ recordId }) => recordId,
    ({ recordId }) => recordCard(handle, recordId, () => closed.add(recordId)),
  );
  return {
    node: cards.node,
    update(state) {
      if (state.session) for (const ids of [offered, closed]) ids.clear();
      else for (const { recordId } of unsavedRecords(state)) offered.add(recordId);
      const shown = state.records.filter(({ recordId }) => offered.has(recordId) && !closed.has(recordId));
      cards.update(shown);
      cards.node.hidden = shown.length === 0;
    },
  };
}

function recordCard(handle: Handle, id: RecordId, close: () => void): View<RecordSummary> {
  const session = element('p', { class: 'clipped' });
  const status = element('p', { class: 'muted file', role: 'status' });
  let outcome = 'Its record is saved.';
  const node = element(
    'div',
    { class: 'card', role: 'group' },
    element(
      'div',
      { class: 'row' },
      element('strong', {}, 'The session has ended'),
      button({ label: 'Close', run: close }),
    ),
    session,
    element(
      'div',
      { class: 'answers' },
      ...saveButtons(
        handle,
        () => id,
        (text) => (outcome = text),
        'primary',
      ),
    ),
    status,
    buttons(discardButton(() => handle.discardRecord(id))),
  );
  return {
    node,
    update(record) {
      node.ariaLabel = `The session has ended: ${title(record)}`;
      setText(session, title(record));
      setText(status, record.saved ? outcome : ADVICE);
    },
  };
}

/** It cannot be undone, so it is armed as a grant is. */
function discardButton(run: () => unknown): HTMLElement {
  return button({ label: 'Discard', grants: true, run }, 'quiet danger');
}

/** The times come first, where no label can push them out of sight. */
function title({ session, startedAt, endedAt }: RecordSummary): string {
  const name = session ? reveal(session.label) || 'Session' : 'Outside a session';
  const [from, to] = [startedAt, endedAt].map((time) => time && clockTime(Date.parse(time)));
  return to ? `${from}–${to}, ${name}` : `Current, since ${from}${session ? `, ${name}` : ''}`;
}

function saveButtons(
  handle: Handle,
  which: () => Which,
  tell: (outcome: string) => void,
  look = '',
): HTMLElement[] {
  function saveButton(
    label: string,
    extension: string,
    format: (record: SessionRecord) => string,
  ): HTMLElement {
    function save(id: Which): string {
      const record = handle.sessionRecord(id);
      if (!record) return MISSING;
      const name = `${fileName(record)}.${extension}`;
      download(name, format(record));
      handle.markRecordSaved(id);
      // A page cannot learn how a download ends.
      return `Sent to your downloads as ${name}`;
    }
    return button({ label, grants: true, run: () => tell(save(which())) }, look);
  }
  return [
    saveButton('Save JSON', 'json', (record) => `${JSON.stringify(record, null, 2)}\n`),
    saveButton('Save Markdown', 'md', toMarkdown),
  ];
}

/** By its start in local time, its session's label, and its number, which tells two of one minute apart. */
function fileName({ startedAt, session, number }: SessionRecord): string {
  const start = new Date(startedAt);
  const local = new Date(start.getTime() - start.getTimezoneOffset() * 60_000).toISOString();
  const label = Array.from(session?.label.toLowerCase() ?? '').slice(0, MAX_LABEL_IN_NAME);
  const words = label.join('').match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? [session ? 'session' : 'room'];
  return ['tabwire-record', local.slice(0, 10), local.slice(11, 16).replace(':', ''), ...words, number].join(
    '-',
  );
}

function download(name: string, text: string): void {
  // With a text type, some browsers add .txt to the name.
  const href = URL.createObjectURL(new Blob([text], { type: 'application/octet-stream' }));
  element('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
