import { setTimeout as sleep } from 'node:timers/promises';

const TIMEOUT_MS = 30_000;
const MIN_PAUSE_MS = 20;
const MAX_PAUSE_MS = 200;

/** Asks until the answer is truthy, and returns it. */
export async function until(what, ask, timeoutMs = TIMEOUT_MS) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const asked = Date.now();
    const answer = await ask();
    if (answer) return answer;
    const now = Date.now();
    if (now > deadline) throw new Error(`Gave up waiting for ${what}.`);
    // A costly question, such as one that starts a process, must leave the CPU to what it waits for.
    await sleep(Math.max(MIN_PAUSE_MS, Math.min(now - asked, MAX_PAUSE_MS, deadline - now)));
  }
}
