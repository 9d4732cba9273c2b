// A real OpenID provider for trials and tests: `node provider.mjs PORT CLIENT_SECRET`. It asks for no password.
// Any email signs in. `name+a+b@…` is in the groups a and b, and `unverified…@…` is not verified.

import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';

const [port, secret] = process.argv.slice(2);
const HEADING = `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
  <title>Trial provider</title><h1>Trial provider</h1>`;
const SIGN_OUT_BUTTON = '<button form="op.logoutForm" name="logout" value="yes">Sign out</button>';
const LOGIN_PAGE = `${HEADING}
  <form method="post"><label>Email <input name="email" type="email" required autofocus></label> <button>Sign in</button></form>`;

// Each account as it last signed in, by subject.
const accounts = new Map();
const callbacks = new Set();

function signIn(typed) {
  const [local, domain] = typed.split('@');
  const [name, ...groups] = local.split('+');
  const [sub, email] = [`${name}.${domain}`, `${name}@${domain}`];
  accounts.set(sub, { sub, name, groups, email, email_verified: !name.startsWith('unverified') });
  return sub;
}

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    {
      client_id: 'tabwire',
      client_secret: secret,
      grant_types: ['authorization_code', 'refresh_token'],
      redirect_uris: ['http://127.0.0.1/oauth/callback'],
      backchannel_logout_uri: 'http://127.0.0.1/oauth/backchannel-logout',
      backchannel_logout_session_required: true,
    },
  ],
  claims: { email: ['email', 'email_verified'], profile: ['name', 'groups'] },
  cookies: { keys: [randomUUID()] },
  jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
  features: {
    devInteractions: { enabled: false },
    backchannelLogout: { enabled: true },
    rpInitiatedLogout: {
      logoutSource: (context, form) => (context.body = `${HEADING}${form}${SIGN_OUT_BUTTON}`),
      postLogoutSuccessSource: (context) => (context.body = `${HEADING}<p>You are signed out.</p>`),
    },
  },
  issueRefreshToken: () => true,
  // All that it ever sends is a logout token, and each tenant is told.
  async fetch(_, { method, body }) {
    const tell = (callback) => fetch(new URL('backchannel-logout', callback), { method, body });
    await Promise.allSettled([...callbacks].map(tell));
    return new Response();
  },
  findAccount: (_, accountId) => ({ accountId, claims: () => accounts.get(accountId) }),
});
// Tenants come and go, and each has a callback of its own.
provider.Client.prototype.redirectUriAllowed = (uri) =>
  /^http:\/\/127\.0\.0\.1:\d+\/.*oauth\/callback$/.test(uri);

async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === 'GET') return response.setHeader('Content-Type', 'text/html').end(LOGIN_PAGE);
  callbacks.add(params.redirect_uri);
  const accountId = signIn(new URLSearchParams(await text(request)).get('email'));
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}

const serveProtocol = provider.callback();
createServer((request, response) => {
  if (!request.url.startsWith('/interaction/')) return serveProtocol(request, response);
  interact(request, response).catch(() => response.writeHead(400).end('This sign-in has expired.'));
}).listen(port, '127.0.0.1');
