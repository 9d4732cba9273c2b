// Turns values, many of them untrusted, into text that is safe to show.

import { steadyNow } from '../util/clock';
import type { Client, User } from '../types';

const MAX_NAME_LENGTH = 60;

// Characters that hide or reorder text. The two joiners stay, since Persian and emoji need them.
const INVISIBLE = /(?![\n\t]|\u200c|\u200d)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Spells out invisible characters as JSON escapes, so the operator reads what is really there. */
export function reveal(text: string): string {
  return text.replace(INVISIBLE, (found) =>
    found.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );
}

function shorten(name: string): string {
  const characters = Array.from(reveal(name));
  return characters.slice(0, MAX_NAME_LENGTH).join('') + (characters.length > MAX_NAME_LENGTH ? '…' : '');
}

export function userName(user: User): string {
  return shorten(user.name.trim() || user.userId);
}

/** For where a name is only text, as it is to a screen reader. */
export function markedName(user: User): string {
  return userName(user) + (user.kind === 'member' ? '' : ` (${user.kind})`);
}

export function clientName(client: Client): string {
  return shorten(`${client.name} ${client.version}`.trim());
}

export function timeLeft(expiresAt: number): string {
  const seconds = Math.ceil((expiresAt - steadyNow()) / 1000);
  if (seconds <= 0) return 'Expired';
  // Hours and minutes lose their leading zeros: 1:05:00, 5:00, 0:09.
  return `${new Date(seconds * 1000)
    .toJSON()
    .slice(11, 19)
    .replace(/^0(0:0?)?/, '')} left`;
}

export function clockTime(time: number): string {
  return new Date(time).toTimeString().slice(0, 5);
}

export function duration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}
