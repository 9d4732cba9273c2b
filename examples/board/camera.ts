import { type Box, clamp, contains, enclose, grow, mix, overlaps, type Point } from './geometry';
import { progress } from './motion';

/** Far enough out to show the two ends of the board on a phone. */
export const MIN_ZOOM = 0.0005;
export const MAX_ZOOM = 4;
/** The view goes further out than this only when it is asked to. */
const LEGIBLE_ZOOM = 0.1;
/** In CSS pixels. */
const FIT_MARGIN = 16;

/** The board point at the centre of the clear area, and the CSS pixels to a board unit. */
export interface View extends Point {
  readonly zoom: number;
}

const HOME: View = { x: 0, y: 0, zoom: 1 };

/** Which part of the board is shown. Fires `change`. */
export class Camera extends EventTarget {
  readonly #clearArea: Element;
  #view = HOME;
  #glide = { from: HOME, startedAt: -Infinity };

  /** `clearArea` marks the part of the window that neither the toolbar nor the widget covers. */
  constructor(clearArea: Element) {
    super();
    this.#clearArea = clearArea;
  }

  /** Where the camera comes to rest. Tools use this, so their answers never depend on an animation. */
  get view(): View {
    return this.#view;
  }

  /** The clear area, in CSS pixels. */
  get screen(): Box {
    const { x, y, width, height } = this.#clearArea.getBoundingClientRect();
    return { x: x + width / 2, y: y + height / 2, width, height };
  }

  /** The clear area, in board units. */
  get visible(): Box {
    const { x, y, zoom } = this.#view;
    const { width, height } = this.screen;
    return { x, y, width: width / zoom, height: height / zoom };
  }

  /** What to draw at `now`. It is `view` itself once a glide has ended. */
  viewAt(now: number): View {
    const { from, startedAt } = this.#glide;
    const to = this.#view;
    const share = progress(startedAt, now);
    if (share === 1) return to;
    return { x: mix(from.x, to.x, share), y: mix(from.y, to.y, share), zoom: mix(from.zoom, to.zoom, share) };
  }

  glideTo(view: View): void {
    this.#move(view, performance.now());
  }

  jumpTo(view: View): void {
    this.#move(view, -Infinity);
  }

  /** Keeps the board point under the screen point `from` under `to`, while zooming by `factor`. */
  drag(from: Point, to: Point, factor = 1): void {
    const before = this.viewAt(performance.now());
    const zoom = clamp(before.zoom * factor, MIN_ZOOM, MAX_ZOOM);
    const centre = this.screen;
    const along = (axis: 'x' | 'y'): number =>
      before[axis] + (from[axis] - centre[axis]) / before.zoom - (to[axis] - centre[axis]) / zoom;
    this.jumpTo({ x: along('x'), y: along('y'), zoom });
  }

  /** The view that shows all of `boxes`, at no more than life size. */
  viewOf(boxes: readonly Box[]): View {
    if (boxes.length === 0) return HOME;
    const { x, y, width, height } = enclose(boxes);
    const screen = grow(this.screen, -FIT_MARGIN);
    return { x, y, zoom: Math.min(screen.width / width, screen.height / height, 1) };
  }

  /** Brings `boxes` into sight, and keeps those of `others` that are in sight now if there is room. */
  reveal(boxes: readonly Box[], others: readonly Box[] = []): void {
    const visible = this.visible;
    if (boxes.every((box) => contains(visible, box))) return;
    const withOthers = this.viewOf([...boxes, ...others.filter((box) => overlaps(visible, box))]);
    this.glideTo(withOthers.zoom >= LEGIBLE_ZOOM ? withOthers : this.viewOf(boxes));
  }

  #move({ x, y, zoom }: View, startedAt: number): void {
    this.#glide = { from: this.viewAt(performance.now()), startedAt };
    this.#view = { x, y, zoom: clamp(zoom, MIN_ZOOM, MAX_ZOOM) };
    this.dispatchEvent(new Event('change'));
  }
}
