// Lets the operator move the widget: by dragging its header, or with a button and its arrow keys.

import { tabStorage } from '../util/storage';
import { button } from './button';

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
interface Position {
  readonly left: boolean;
  readonly top: boolean;
  readonly x: number;
  readonly y: number;
}

/** Puts the button at the start of `header`. widget.css keeps `layer` within the window. */
export function makeMovable(layer: HTMLElement, header: HTMLElement, moved: () => void): void {
  let wasDragged = false;

  function put(position: Position): void {
    layer.classList.toggle('left', position.left);
    layer.classList.toggle('top', position.top);
    layer.style.setProperty('--x', `${position.x}px`);
    layer.style.setProperty('--y', `${position.y}px`);
    tabStorage.set(KEY, position);
    moved();
  }

  function shift(box: DOMRect, dx: number, dy: number): void {
    const [left, top] = [box.left + dx, box.top + dy];
    const right =
      (visualViewport ? visualViewport.width * visualViewport.scale : innerWidth) - box.right - dx;
    const bottom =
      (visualViewport ? visualViewport.height * visualViewport.scale : innerHeight) - box.bottom - dy;
    put({ left: left < right, top: top < bottom, x: Math.min(left, right), y: Math.min(top, bottom) });
  }

  function toNextCorner(): void {
    const has = (side: string): boolean => layer.classList.contains(side);
    if (!wasDragged) put({ left: !has('top'), top: has('left'), x: 0, y: 0 });
  }

  const grip = button({ label: '', run: toNextCorner }, 'quiet grip');
  grip.ariaLabel = 'Move';
  grip.title = 'Drag, click or use the arrow keys';
  header.prepend(grip);

  grip.addEventListener('keydown', (event) => {
    const step = STEPS[event.key];
    wasDragged = false;
    if (!step) return;
    event.preventDefault();
    shift(layer.getBoundingClientRect(), ...step);
  });

  layer.addEventListener('pointerdown', (down) => {
    const target = down.target as HTMLElement;
    if (down.button !== 0 || !header.contains(target) || target.closest('button:not(.grip)')) return;
    const [box, dragging] = [layer.getBoundingClientRect(), new AbortController()];
    const { signal } = dragging;
    wasDragged = false;
    target.setPointerCapture(down.pointerId);
    const drag = ({ clientX, clientY }: PointerEvent): void => {
      const [dx, dy] = [clientX - down.clientX, clientY - down.clientY];
      wasDragged ||= Math.hypot(dx, dy) >= MIN_DRAG;
      if (wasDragged) shift(box, dx, dy);
    };
    target.addEventListener('pointermove', drag, { signal });
    target.addEventListener('lostpointercapture', () => dragging.abort(), { signal });
  });

  const saved = tabStorage.get(KEY) as Partial<Position> | undefined;
  if (Number.isFinite(saved?.x) && Number.isFinite(saved?.y)) put(saved as Position);
}
