import { toMarkdown } from '../../record/markdown';
import type { Handle, RecordId, SessionRecord } from '../../types';

const MAX_LABEL_IN_NAME = 40;

/** Downloads a record, and returns the file's name. Null if there is no such record. */
export function saveRecord(handle: Handle, id: RecordId, format: 'json' | 'md'): string | null {
  const record = handle.sessionRecord(id);
  if (!record) return null;
  const name = `${fileName(record)}.${format}`;
  download(name, format === 'md' ? toMarkdown(record) : `${JSON.stringify(record, null, 2)}\n`);
  handle.markRecordSaved(id);
  return name;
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
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
