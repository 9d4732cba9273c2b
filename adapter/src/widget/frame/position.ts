// Lets the operator move the widget: by dragging a head, or with a button and its arrow keys.

import { tabStorage } from '../../util/storage';

const KEY = 'tabwire:place';
const STEP = 24;
/** A shorter drag is a click. */
const MIN_DRAG = 4;
const STEPS: Record<string, [number, number] | undefined> = {
  ArrowLeft: [-STEP, 0],
  ArrowRight: [STEP, 0],
  ArrowUp: [0, -STEP],
  ArrowDown: [0, STEP],
};

/** From the nearest corner, so that it stays in that corner as it or the window changes size. */
interface Place {
  readonly left: boolean;
  readonly top: boolean;
  readonly x: number;
  readonly y: number;
}

/** Whether the layer keeps to the window's left, and to its top. */
export function cornerOf(layer: HTMLElement): { left: boolean; top: boolean } {
  return { left: layer.matches('.left, :dir(rtl):not(.right)'), top: layer.matches('.top') };
}

/** Its members are handlers of events. frame.css keeps the layer within the window. */
export class Position {
  readonly #layer: HTMLElement;
  readonly #moved: () => void;
  #wasDragged = false;

  constructor(layer: HTMLElement, moved: () => void) {
    this.#layer = layer;
    this.#moved = moved;
    const saved = tabStorage.get(KEY) as Partial<Place> | undefined;
    if (Number.isFinite(saved?.x) && Number.isFinite(saved?.y)) this.#put(saved as Place);
  }

  readonly toNextCorner = (): void => {
    const { left, top } = cornerOf(this.#layer);
    if (!this.#wasDragged) this.#put({ left: !top, top: left, x: 0, y: 0 });
  };

  readonly step = (event: KeyboardEvent): void => {
    const step = STEPS[event.key];
    this.#wasDragged = false;
    if (!step) return;
    event.preventDefault();
    this.#shift(this.#layer.getBoundingClientRect(), ...step);
  };

  readonly drag = (down: PointerEvent): void => {
    const target = down.target as HTMLElement;
    if (down.button !== 0 || target.closest('button:not([data-grip])')) return;
    const [box, dragging] = [this.#layer.getBoundingClientRect(), new AbortController()];
    const { signal } = dragging;
    const follow = ({ clientX, clientY }: PointerEvent): void => {
      const [dx, dy] = [clientX - down.clientX, clientY - down.clientY];
      this.#wasDragged ||= Math.hypot(dx, dy) >= MIN_DRAG;
      if (this.#wasDragged) this.#shift(box, dx, dy);
    };
    this.#wasDragged = false;
    target.setPointerCapture(down.pointerId);
    target.addEventListener('pointermove', follow, { signal });
    target.addEventListener('lostpointercapture', () => dragging.abort(), { signal });
  };

  #shift(box: DOMRect, dx: number, dy: number): void {
    const [width, height] = windowSize();
    const [left, top] = [box.left + dx, box.top + dy];
    const [right, bottom] = [width - box.right - dx, height - box.bottom - dy];
    this.#put({ left: left < right, top: top < bottom, x: Math.min(left, right), y: Math.min(top, bottom) });
  }

  #put(place: Place): void {
    this.#layer.className = `${place.left ? 'left' : 'right'} ${place.top ? 'top' : 'bottom'}`;
    this.#layer.style.setProperty('--x', `${place.x}px`);
    this.#layer.style.setProperty('--y', `${place.y}px`);
    tabStorage.set(KEY, place);
    this.#moved();
  }
}

/** Without its scrollbars. */
export function windowSize(): [width: number, height: number] {
  const { width, height, scale } = visualViewport ?? { width: innerWidth, height: innerHeight, scale: 1 };
  return [width * scale, height * scale];
}
