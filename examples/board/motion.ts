const DURATION_MS = 450;
const reducedMotion = matchMedia('(prefers-reduced-motion: reduce)');

/** How far a change that began at `startedAt` has come by `now`: from 0 to 1, slowing towards the end. */
export function progress(startedAt: number, now: number): number {
  if (reducedMotion.matches) return 1;
  return 1 - Math.max(1 - (now - startedAt) / DURATION_MS, 0) ** 3;
}
