// Asks the page who is signed in: by its token if it has one, and else by its `account` option.

import type { AttachOptions } from '../types.js';

/** Leaves time to open the socket before the core gives the dial up. */
const TIMEOUT_MS = 10_000;

/** The account of a page that names none, and of one that has no sign-in. Any other begins with `=`. */
const UNNAMED = '';
const NO_SIGN_IN = '-';
export const SIGNED_OUT = '=';

export interface Identity {
  readonly account: string;
  /** Empty if the page has none. */
  readonly token: string;
}

export type Source = Pick<AttachOptions, 'account' | 'pageToken'>;

export const isToken = (value: unknown): value is string => typeof value === 'string' && value.trim() !== '';

export const namesAccount = ({ account, pageToken }: Source): boolean =>
  pageToken !== undefined || (account !== undefined && account !== false);

/** Rejects with an Error whose message holds nothing that the page gave. */
export async function identify({ account, pageToken }: Source): Promise<Identity> {
  if (pageToken) {
    const token = await ask('pageToken', pageToken);
    if (!isToken(token)) throw new Error('The pageToken function did not return a token string.');
    return { account: `=${subjectOf(token)}`, token: token.trim() };
  }
  if (account === undefined || account === false)
    return { account: account === false ? NO_SIGN_IN : UNNAMED, token: '' };
  const name = (await ask('account', account)) ?? '';
  if (typeof name !== 'string') throw new Error('The account function did not return a string or null.');
  return { account: `=${name}`, token: '' };
}

function ask(option: string, source: unknown): Promise<unknown> {
  if (typeof source !== 'function') return Promise.resolve(source);
  return new Promise((resolve, reject) => {
    const fail = (what: string, cause?: unknown): void =>
      reject(new Error(`The ${option} function ${what}.`, { cause }));
    const timer = setTimeout(() => fail('did not answer within 10 s'), TIMEOUT_MS);
    // The page's code runs only after the round, since it may well use the handle.
    Promise.resolve()
      .then(() => (source as () => unknown)())
      .finally(() => clearTimeout(timer))
      .then(resolve, (error: unknown) => fail('failed', error));
  });
}

/** The relay checks the token, and says what is wrong with one that cannot be read. */
function subjectOf(token: string): string {
  try {
    const base64 = (token.split('.')[1] ?? '').replaceAll('-', '+').replaceAll('_', '/');
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    return String((JSON.parse(new TextDecoder().decode(bytes)) as { sub: unknown }).sub);
  } catch {
    return '';
  }
}
