import type { ReactNode } from 'react';
import { api } from '../api';
import { Form } from '../components/Form';

/** Where the person was going. Anyone can write that into a link, so it counts only on this origin. */
function nextUrl(): string {
  const next = URL.parse(new URLSearchParams(location.search).get('next') ?? '/', location.origin);
  return next?.href.startsWith(`${location.origin}/`) ? next.href : '/';
}

async function signIn(credentials: object): Promise<void> {
  await api.signIn(credentials);
  // A page load, since the next URL may be the back end's /tabwire/login.
  location.replace(nextUrl());
}

export function LoginPage(): ReactNode {
  return (
    <main className="login">
      <title>Sign in to Invoices</title>
      <img src="/icon.svg" alt="" />
      <h1>Sign in to Invoices</h1>
      <div className="card">
        <Form action="Sign in" onSubmit={signIn}>
          <label>
            User <input name="user" autoComplete="username" autoCapitalize="none" required />
          </label>
          <label>
            Password <input name="password" type="password" autoComplete="current-password" required />
          </label>
        </Form>
      </div>
      <p>
        Try <code>member-1</code> or <code>member-2</code>, with the password <code>example</code>.
      </p>
    </main>
  );
}
