import type { RosterEntry } from '../people.js';
import { begin, type Draft, isEmpty, noteCall, noteProposal, noteRoster, now } from './draft.js';
import type { Note, RecordNote } from './note.js';
import { readStored, store, takeStored } from './storage.js';
import type { RecordId, RecordName, RecordSummary, SessionRecord } from './types.js';

type Which = RecordName | RecordId;

const MAX_QUEUED_NOTES = 1000;

const idOf = ({ pageId, number }: Draft): RecordId => `${pageId}:${number}`;

/** A session's record that has ended, and that nobody has saved. */
const isUnsavedSession = ({ session, endedAt, saved }: Draft): boolean =>
  session !== null && endedAt !== null && !saved;

/** The tab's session records: the one that it writes now, and each earlier one until it is saved or discarded. */
export class Records {
  readonly #storageKey: () => string;
  readonly #changed: (records: RecordSummary[]) => void;
  /** By name, or by id once a later record has taken the name. Read `#drafts`, which has the queued notes too. */
  #applied = new Map<string, Draft>();
  readonly #queue: [json: string, time: number][] = [];
  /** The records that this page has held, so that it can tell those of another in storage. */
  readonly #known = new Set<RecordId>();
  /** Those that the last `save` had no room for. */
  #unstored: Draft[] = [];
  #isClosed = false;
  #account = '';

  /** The key is asked for each time, since in a frame it holds the path, which a router changes. */
  constructor(storageKey: () => string, changed: (records: RecordSummary[]) => void = () => undefined) {
    this.#storageKey = storageKey;
    this.#changed = changed;
  }

  /** Another account's records are kept, but hidden until that account is back. */
  setAccount(account: string): void {
    if (account === this.#account) return;
    this.#account = account;
    this.#announce();
  }

  /** Keeps a call's note until someone uses the records, so that the call's answer does not wait for it. */
  queue(json: string): void {
    this.#queue.push([json, Date.now()]);
    // A note may put a saved record out of date, which the page must hear at once.
    const hasSaved = [...this.#applied.values()].some(({ saved }) => saved);
    if (hasSaved || this.#queue.length >= MAX_QUEUED_NOTES) this.#applyQueue();
  }

  note(note: Note, time = Date.now()): void {
    if (note.type === 'record') {
      this.#begin(note);
      return;
    }
    const current = this.#drafts.get('current');
    const drafts = [...new Set([current ?? [], [...this.#drafts.values()]].flat())];
    const isHere = ({ pageId }: Draft): number => Number(pageId === current?.pageId);
    const changed =
      note.type === 'proposal'
        ? noteProposal(drafts, note)
        : // Numbers start again in a new room, so an older room's record is the last resort.
          noteCall(
            drafts.filter(({ number }) => number === note.record).sort((a, b) => isHere(b) - isHere(a)),
            note,
            time,
          );
    // The file lacks what has happened since.
    if (changed?.saved) {
      changed.saved = false;
      this.#announce();
    }
  }

  follow(roster: readonly RosterEntry[]): void {
    const current = this.#drafts.get('current');
    if (current) noteRoster(current, roster);
  }

  get(which: Which): SessionRecord | null {
    const [, draft] = this.#find(which);
    if (!draft) return null;
    return JSON.parse(
      JSON.stringify({ ...draft, lastDropped: undefined, saved: undefined, account: undefined }),
    ) as SessionRecord;
  }

  /** The current record is emptied, and goes on. */
  discard(which: Which): boolean {
    const [key, draft] = this.#find(which);
    if (!draft || isEmpty(draft)) return false;
    if (key === 'current') this.#beginCurrent(draft.pageId, draft.number, draft.session);
    else this.#drafts.delete(key);
    this.#announce();
    return true;
  }

  /** False for the current record, which has more to come. */
  markSaved(which: Which): boolean {
    const [key, draft] = this.#find(which);
    if (!draft || key === 'current') return false;
    draft.saved = true;
    this.#announce();
    return true;
  }

  /** Has the browser ask before the page is left with a session's record unsaved. */
  warnOnLeaving(signal: AbortSignal): void {
    const warn = (event: Event): void => {
      if (this.#shown().some(([, draft]) => isUnsavedSession(draft))) event.preventDefault();
    };
    window.addEventListener('beforeunload', warn, { signal });
  }

  /** Stores as many of the records as fit. */
  save(): void {
    const key = this.#storageKey();
    // A router may have come to a path where an earlier page left records.
    const others = (readStored(key) ?? [])
      .filter(([, draft]) => !this.#known.has(idOf(draft)) && !draft.saved && !isEmpty(draft))
      .map(([, draft]): [string, Draft] => [idOf(draft), { ...draft, endedAt: draft.endedAt ?? now() }]);
    const own = [...this.#drafts].filter(([, draft]) => !this.#isClosed || isUnsavedSession(draft));
    const priority = ([name, draft]: [string, Draft]): number =>
      name === 'current' ? 3 : Number(isUnsavedSession(draft)) + Number(!draft.saved);
    const entries = [...own, ...others].sort((a, b) => priority(b) - priority(a) || byNewest(a[1], b[1]));
    this.#unstored = store(key, entries);
  }

  /** Takes the stored copy, so that the duplicate of a live tab finds none. */
  load(key = this.#storageKey()): void {
    const stored = takeStored(key);
    if (!stored) return;
    const unstored = [...this.#drafts].filter(([, draft]) => this.#unstored.includes(draft));
    // A later page may have saved or discarded some, so nothing else stays.
    this.#applied = new Map(stored);
    for (const [name, draft] of unstored)
      if (!this.#find(idOf(draft))[1]) this.#drafts.set(this.#drafts.has(name) ? idOf(draft) : name, draft);
    this.#announce();
  }

  /** The page will not be told when it is left, so it stores the sessions' unsaved records now. */
  close(): void {
    this.#isClosed = true;
    this.save();
  }

  get #drafts(): Map<string, Draft> {
    this.#applyQueue();
    return this.#applied;
  }

  #applyQueue(): void {
    for (const [json, time] of this.#queue.splice(0)) this.note(JSON.parse(json) as Note, time);
  }

  #find(which: Which): [key: string, draft?: Draft] {
    return this.#shown().find(([key, draft]) => key === which || idOf(draft) === which) ?? [which];
  }

  #shown(): [key: string, draft: Draft][] {
    return [...this.#drafts].filter(([, { account }]) => !account || account === this.#account);
  }

  #beginCurrent(...which: Parameters<typeof begin>): void {
    this.#drafts.set('current', { ...begin(...which), account: this.#account });
  }

  #begin({ pageId, record, session }: RecordNote): void {
    const old = this.#drafts.get('current');
    if (old?.pageId === pageId && old.number === record) return;
    if (old && !isEmpty(old)) this.#archive(old.session ? 'ended' : 'previous', { ...old, endedAt: now() });
    this.#beginCurrent(pageId, record, session);
    this.#announce();
  }

  /** A saved record stays until now, since a download may have been cancelled. */
  #archive(name: RecordName, draft: Draft): void {
    const earlier = this.#drafts.get(name);
    if (earlier) this.#drafts.set(idOf(earlier), earlier);
    this.#drafts.set(name, draft);
    for (const [key, kept] of this.#drafts) if (kept.saved && key === idOf(kept)) this.#drafts.delete(key);
  }

  #announce(): void {
    const drafts = this.#shown().map(([, draft]) => draft);
    drafts.sort(byNewest);
    for (const draft of this.#drafts.values()) this.#known.add(idOf(draft));
    if (this.#isClosed) this.save();
    this.#changed(
      drafts.map((draft) => {
        const { session, startedAt, endedAt, saved = false } = draft;
        return { recordId: idOf(draft), session: session && { ...session }, startedAt, endedAt, saved };
      }),
    );
  }
}

function byNewest(a: Draft, b: Draft): number {
  return a.pageId === b.pageId ? b.number - a.number : b.startedAt.localeCompare(a.startedAt);
}
