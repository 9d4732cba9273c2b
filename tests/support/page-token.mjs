import { createHmac } from 'node:crypto';

export const SECRET = 'a secret of more than thirty-two characters';

export const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;
export const hmac = (secret) => ({
  alg: 'HS256',
  sign: (text) => createHmac('sha256', secret).update(text).digest(),
});

/** A page token for the tenant at `base`. */
export function jwt({ base }, claims = {}, signer = hmac(SECRET)) {
  const parts = [{ alg: signer.alg }, { sub: 'member-1', aud: base, exp: inSeconds(300), ...claims }];
  const text = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  return `${text}.${signer.sign(text).toString('base64url')}`;
}
