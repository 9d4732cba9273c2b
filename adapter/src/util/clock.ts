/** Less than this is no more than the two clocks' rounding. */
const JUMP_MS = 5000;

let origin = -Infinity;
let setBack = 0;

/** The system's time, except that it never jumps back, which would hold up every deadline for as long. */
export function steadyNow(): number {
  const now = Date.now();
  const [before, after] = [origin, now - performance.now()];
  if (before - after > JUMP_MS) setBack += Math.round(before - after);
  origin = after;
  return now + setBack;
}
