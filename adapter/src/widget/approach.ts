// Notices that the operator goes for a widget that the page has made inert: by pointer, by finger or by key.

import type { Mount } from './mount';
import { SHORTCUT } from './shortcut';

/** Keeps a hole behind a surface's round corners. */
const HOLE_INSET = 7;

export class Approach {
  readonly #mount: Mount;
  readonly #redraw: () => void;
  #isBlocked = false;
  #isWanted = false;
  #holes?: Animation;

  constructor(mount: Mount, redraw: () => void, signal: AbortSignal) {
    this.#mount = mount;
    this.#redraw = redraw;
    for (const type of ['pointermove', 'pointerdown'] as const)
      window.addEventListener(type, (event) => this.#onPointer(event), { capture: true, signal });
    window.addEventListener('keydown', (event) => this.#onKey(event), { signal });
    mount.theme.querySelector('.lifted')?.addEventListener('cancel', () => this.#want(false));
    signal.addEventListener('abort', () => this.#holes?.cancel());
  }

  get isWanted(): boolean {
    return this.#isWanted && this.#surfaces().length > 0;
  }

  /** After each draw. `isBlocked` is whether the page keeps presses from the widget, or would without its dialog. */
  follow(isBlocked: boolean): void {
    this.#isBlocked = isBlocked;
    this.#isWanted &&= isBlocked;
    this.#holes?.cancel();
    const frame = document.fullscreenElement;
    if (isBlocked && frame?.matches('iframe, object, embed')) this.#cutHoles(frame);
  }

  #want(isWanted: boolean): void {
    if (!this.#isBlocked || isWanted === this.#isWanted) return;
    this.#isWanted = isWanted;
    this.#redraw();
  }

  #onKey({ key, defaultPrevented }: KeyboardEvent): void {
    if (key === SHORTCUT && !defaultPrevented) this.#want(true);
  }

  #onPointer(event: PointerEvent): void {
    if (!this.#isBlocked) return;
    const { root } = this.#mount;
    const { type, buttons, x, y } = event;
    // A drag or typing that has begun goes on.
    if (type === 'pointermove' && (buttons || root.activeElement?.matches('input'))) return;
    const isOver = this.#surfaces().some(
      (it) => x >= it.left && x < it.right && y >= it.top && y < it.bottom,
    );
    // A finger gives no warning, so its press is still aimed at the page.
    if (isOver && !root.querySelector(':modal')) event.stopPropagation();
    this.#want(isOver);
  }

  /** A frame keeps the pointer's events to itself, except where it is clipped. An animation leaves its markup alone. */
  #cutHoles(frame: Element): void {
    const holes = this.#surfaces().map(({ x, y, width, height }) => {
      const [across, down] = [width - 2 * HOLE_INSET, height - 2 * HOLE_INSET];
      return `M${x + HOLE_INSET} ${y + HOLE_INSET}h${across}v${down}h${-across}z`;
    });
    const clipPath = `path(evenodd, "M0 0H${innerWidth}V${innerHeight}H0z${holes.join('')}")`;
    this.#holes = frame.animate({ clipPath }, { fill: 'forwards' });
  }

  #surfaces(): DOMRect[] {
    return [...this.#mount.layer.querySelectorAll('.surface')].map((it) => it.getBoundingClientRect());
  }
}
