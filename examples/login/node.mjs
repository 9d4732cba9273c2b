// The route behind a tenant's `login_url`, for node:http or Express.

import { SignJWT } from 'jose';

const secret = new TextEncoder().encode(process.env.PAGE_TOKEN_SECRET);
// Never take this from the request: whoever gets the token can sign in as the user.
const relay = `${process.env.TENANT_URL}/oauth/login`;

/** Call it once your own login has found `user`. */
export async function tabwireLogin(request, response, user) {
  const challenge = new URL(request.url, relay).searchParams.get('challenge');
  const token = await new SignJWT({ sub: String(user.id), name: user.name, aud: relay, nonce: challenge })
    .setProtectedHeader({ alg: 'HS256' })
    .setExpirationTime('2m')
    .sign(secret);
  response.writeHead(303, { Location: `${relay}?token=${token}`, 'Cache-Control': 'no-store' }).end();
}
