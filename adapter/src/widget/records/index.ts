// Saves or discards a session record. Reading one copies a lot, so only a click does it.

import type { RecordId, RecordSummary, State } from '../../types';
import type { Context } from '../context';
import { ARMED, button, choice, field, removalButton } from '../controls';
import { type Content, h, type View } from '../dom';
import { unsavedRecords } from '../room';
import { clockTime, reveal } from '../text';
import { saveRecord } from './files';

/** Any record that the tab holds. */
export function recordsView(ui: Context): View {
  const actions = new Actions(ui);
  let chosenId: RecordId | undefined;
  return () => {
    const { records } = ui.state;
    const record = records.find(({ recordId }) => recordId === chosenId) ?? records[0];
    if (!record) return h('p.small', {}, ui.t('noRecord'));
    const options = records.map((it) => {
      const name = title(ui, it);
      return [it.recordId, it.saved ? ui.t('savedRecord', { name }) : name] as const;
    });
    return [
      h('p.small', {}, ui.t('recordHint')),
      field(
        ui,
        'record',
        choice(record.recordId, options, (id) => (chosenId = id)),
      ),
      actions.buttons(record, ''),
      h('p.small', { role: 'status' }, actions.outcome(record)),
    ];
  };
}

/** A card for each ended session whose record is not saved. They make way while a session runs. */
export function offersView(ui: Context): View {
  const { t } = ui;
  const actions = new Actions(ui);
  // A card stays after a save, for the other format, until it is closed.
  const [offered, closed] = [new Set<RecordId>(), new Set<RecordId>()];

  function card(record: RecordSummary): Content {
    const { recordId, saved } = record;
    return h(
      'div.stack.box',
      { key: recordId, role: 'group', 'aria-label': `${t('sessionEnded')}: ${title(ui, record)}` },
      h(
        'div.row',
        {},
        h('h3', {}, t('sessionEnded')),
        button(ui, 'close', () => closed.add(recordId), '.quiet'),
      ),
      h('p', {}, title(ui, record)),
      actions.buttons(record, '.primary'),
      h('p.small', { role: 'status' }, actions.outcome(record) ?? t(saved ? 'recordSaved' : 'saveAdvice')),
    );
  }

  return () => {
    const { state } = ui;
    if (state.session) for (const ids of [offered, closed]) ids.clear();
    for (const { recordId } of unsavedRecords(state)) offered.add(recordId);
    return state.records.filter(({ recordId }) => offered.has(recordId) && !closed.has(recordId)).map(card);
  };
}

/** The buttons of a record, and how its last save went. */
class Actions {
  readonly #ui: Context;
  /** Null if the record had gone. */
  readonly #files = new Map<RecordId, string | null>();

  constructor(ui: Context) {
    this.#ui = ui;
  }

  buttons(record: RecordSummary, look: string): Content {
    const ui = this.#ui;
    const { recordId } = record;
    const save = (format: 'json' | 'md') => () =>
      this.#files.set(recordId, saveRecord(ui.handle, recordId, format));
    const removal = {
      title: () => ui.t('discardTitle', { name: title(ui, record) }),
      effect: 'discardEffect',
      applies: ({ records }: State) => records.some((it) => it.recordId === recordId),
      run: () => ui.handle.discardRecord(recordId),
    } as const;
    return h(
      'div.buttons',
      { key: recordId },
      button(ui, 'saveJson', save('json'), look, ARMED),
      button(ui, 'saveMarkdown', save('md'), look, ARMED),
      removalButton(ui, 'discard', removal),
    );
  }

  outcome({ recordId }: RecordSummary): string | undefined {
    const name = this.#files.get(recordId);
    if (name === null) return this.#ui.t('noRecord');
    // A page cannot learn how a download ends.
    return name && this.#ui.t('downloaded', { name });
  }
}

/** The times come first, where no label can push them out of sight. */
function title(ui: Context, { session, startedAt, endedAt }: RecordSummary): string {
  const name = session ? reveal(session.label) || ui.t('session') : ui.t('outsideSession');
  const from = clockTime(ui, Date.parse(startedAt));
  if (!endedAt) return ui.t('currentRecord', { from, name });
  return ui.t('endedRecord', { from, to: ui.words.clock.format(Date.parse(endedAt)), name });
}
