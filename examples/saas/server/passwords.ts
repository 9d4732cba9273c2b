import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';

const KEY_BYTES = 32;
const derive = promisify<string, string, number, Buffer>(scrypt);

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16).toString('hex');
  return `${salt}:${(await derive(password, salt, KEY_BYTES)).toString('hex')}`;
}

/** It takes as long with no hash, so that its time does not tell which users exist. */
export async function isPassword(password: string, hash = ''): Promise<boolean> {
  const [salt = '', key] = hash.split(':');
  const derived = await derive(password, salt, KEY_BYTES);
  return key !== undefined && timingSafeEqual(derived, Buffer.from(key, 'hex'));
}
