// All that the back end does for Tabwire: it signs two kinds of JWT, each of which names the signed-in user.

import { Hono } from 'hono';
import { SignJWT } from 'jose';
import type { Sessions } from './sessions';

export function tabwireRoutes(sessions: Sessions, tenantUrl: string, secret: string): Hono {
  const routes = new Hono();
  const sign = (claims: { sub: string; aud: string; nonce?: string; name?: string }): Promise<string> =>
    new SignJWT(claims)
      .setProtectedHeader({ alg: 'HS256' })
      .setExpirationTime('4m')
      .sign(new TextEncoder().encode(secret));

  // A page token tells the relay whose tab this is.
  routes.post('/page-token', async (c) => {
    const user = sessions.require(c);
    return c.json({ token: await sign({ sub: user.id, aud: tenantUrl }) });
  });

  // The tenant's `login_url`. The relay sends someone here to learn whose assistant is connecting.
  routes.get('/login', async (c) => {
    const challenge = c.req.query('challenge');
    if (!challenge) return c.text('Start from your assistant, which opens this page for you.', 400);
    const user = sessions.find(c);
    const next = `${c.req.path}?challenge=${encodeURIComponent(challenge)}`;
    if (!user) return c.redirect(`/login?next=${encodeURIComponent(next)}`);

    // The token goes to this one address, and never to one that the request names.
    const callback = `${tenantUrl}/oauth/login`;
    const token = await sign({ sub: user.id, aud: callback, nonce: challenge, name: user.name });
    return c.redirect(`${callback}?token=${token}`);
  });

  return routes;
}
