import { progress } from './motion';

/** Follows a changing list, and keeps what has left it until it has faded out. */
export class Presence<T> {
  readonly #spans = new Map<T, { arrivedAt: number; leftAt?: number }>();
  /** Whether anything was still fading at the last `update`. */
  fading = false;

  /** Everything to draw at `now`, each with how present it is, from 0 to 1. */
  update(current: readonly T[], now: number): Map<T, number> {
    const here = new Set(current);
    for (const value of here) {
      const span = this.#spans.get(value);
      if (!span || span.leftAt !== undefined) this.#spans.set(value, { arrivedAt: now });
    }
    const shown = new Map<T, number>();
    this.fading = false;
    for (const [value, span] of this.#spans) {
      const gone = here.has(value) ? 0 : progress((span.leftAt ??= now), now);
      if (gone === 1) {
        this.#spans.delete(value);
        continue;
      }
      const arrived = progress(span.arrivedAt, now);
      shown.set(value, arrived * (1 - gone));
      this.fading ||= arrived < 1 || !here.has(value);
    }
    return shown;
  }
}
