// An ordinary cookie login. Nothing here is for Tabwire.

import { createHash, randomBytes } from 'node:crypto';
import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { HTTPException } from 'hono/http-exception';
import type { Account, Database } from './database';
import { isPassword } from './passwords';

const COOKIE = 'invoices_session';
const LIFETIME_SECONDS = 30 * 24 * 60 * 60;

const digestOf = (secret = ''): string => createHash('sha256').update(secret).digest('hex');

export class Sessions {
  readonly #database: Database;
  readonly #isHttps: boolean;

  constructor(database: Database, origin: string) {
    this.#database = database;
    this.#isHttps = origin.startsWith('https:');
  }

  /** Whoever the request's cookie belongs to. */
  find(c: Context): Account | undefined {
    const { sessions, accounts } = this.#database.tables;
    const digest = digestOf(getCookie(c, COOKIE));
    const session = sessions.find((it) => it.digest === digest && it.expiresAt > Date.now());
    return accounts.find(({ id }) => id === session?.userId);
  }

  /**
   * For a request of a signed-in page, which names the user that it shows. All tabs share the cookie, so without
   * that a forgotten tab would act for whoever has signed in since.
   */
  require(c: Context): Account {
    const account = this.find(c);
    if (account && account.id === c.req.header('X-User')) return account;
    throw new HTTPException(401, { message: 'You are no longer signed in.' });
  }

  async start(c: Context, userId: string, password: string): Promise<void> {
    const account = this.#database.tables.accounts.find(({ id }) => id === userId);
    if (!(await isPassword(password, account?.passwordHash)))
      throw new HTTPException(403, { message: 'The user or the password is wrong.' });

    const secret = randomBytes(32).toString('base64url');
    const expiresAt = Date.now() + LIFETIME_SECONDS * 1000;
    this.#database.tables.sessions.push({ digest: digestOf(secret), userId, expiresAt });
    this.#drop(getCookie(c, COOKIE));
    // Lax, so that the cookie also comes along when the relay sends the person to /tabwire/login.
    setCookie(c, COOKIE, secret, {
      httpOnly: true,
      sameSite: 'Lax',
      secure: this.#isHttps,
      maxAge: LIFETIME_SECONDS,
    });
  }

  end(c: Context): void {
    this.#drop(deleteCookie(c, COOKIE));
  }

  /** Also drops those that have expired. */
  #drop(secret: string | undefined): void {
    const { tables } = this.#database;
    const digest = digestOf(secret);
    tables.sessions = tables.sessions.filter((it) => it.digest !== digest && it.expiresAt > Date.now());
    this.#database.save();
  }
}
