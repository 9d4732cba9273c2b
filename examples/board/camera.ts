import {
  type Box,
  boxOf,
  clamp,
  contains,
  enclose,
  grow,
  largestPartBeside,
  mix,
  overlaps,
  type Point,
} from './geometry';
import { progress } from './motion';

/** Far enough out to show the two ends of the board on a phone. */
export const MIN_ZOOM = 0.0005;
export const MAX_ZOOM = 4;
/** The view goes further out than this only when it is asked to. */
const LEGIBLE_ZOOM = 0.1;
/** In CSS pixels. */
const FIT_MARGIN = 16;

/** The board point at the centre of the screen, and the CSS pixels to a board unit. */
export interface View extends Point {
  readonly zoom: number;
}

const HOME: View = { x: 0, y: 0, zoom: 1 };

/** Which part of the board is shown. Fires `change`. */
export class Camera extends EventTarget {
  readonly #screen: Element;
  #widget: Box | undefined;
  #view = HOME;
  #glide = { from: HOME, startedAt: -Infinity };

  /** `screen` marks the part of the window below the toolbar. */
  constructor(screen: Element) {
    super();
    this.#screen = screen;
  }

  /** Where the camera comes to rest. Tools use this, so their answers never depend on an animation. */
  get view(): View {
    return this.#view;
  }

  /** In CSS pixels. */
  get screen(): Box {
    return boxOf(this.#screen.getBoundingClientRect());
  }

  /** What the person can see, in board units. */
  get visible(): Box {
    const { x, y, zoom } = this.#view;
    const [clear, screen] = [this.#clearArea, this.screen];
    return {
      x: x + (clear.x - screen.x) / zoom,
      y: y + (clear.y - screen.y) / zoom,
      width: clear.width / zoom,
      height: clear.height / zoom,
    };
  }

  /** The part of the screen that the widget leaves free. */
  get #clearArea(): Box {
    return this.#widget ? largestPartBeside(this.screen, this.#widget) : this.screen;
  }

  /** Says where the widget is now. The board stays still, and later moves keep clear of it. */
  avoid(widget: Box): void {
    this.#widget = widget;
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

  /** The view that has this board point in the middle of what the person can see. */
  centredOn({ x, y, zoom: wanted }: View): View {
    const zoom = clamp(wanted, MIN_ZOOM, MAX_ZOOM);
    const [clear, screen] = [this.#clearArea, this.screen];
    return { x: x - (clear.x - screen.x) / zoom, y: y - (clear.y - screen.y) / zoom, zoom };
  }

  /** The middle of `boxes`, and the zoom at which all can be seen, up to life size. */
  focusOf(boxes: readonly Box[]): View {
    if (boxes.length === 0) return HOME;
    const { x, y, width, height } = enclose(boxes);
    const room = grow(this.#clearArea, -FIT_MARGIN);
    return { x, y, zoom: Math.min(room.width / width, room.height / height, 1) };
  }

  viewOf(boxes: readonly Box[]): View {
    return this.centredOn(this.focusOf(boxes));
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
