import type { Board } from './board';
import type { Camera } from './camera';
import { element, setText } from './dom';
import { clamp } from './geometry';
import { followPointers, position } from './pointers';

const ZOOM_STEP = 1.25;
const PAN_STEP = 80;
const WHEEL_LINE = 16;

/** The wheel pans. With Ctrl or Cmd it zooms, which is also how a trackpad reports a pinch. */
function followWheel(canvas: HTMLCanvasElement, camera: Camera): void {
  const onWheel = (event: WheelEvent): void => {
    event.preventDefault();
    const at = position(event);
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE;
    if (event.ctrlKey || event.metaKey)
      camera.drag(at, at, Math.exp(-clamp(event.deltaY * unit, -25, 25) / 100));
    else camera.drag(at, { x: at.x - event.deltaX * unit, y: at.y - event.deltaY * unit });
  };
  canvas.addEventListener('wheel', onWheel, { passive: false });
}

/** Lets the person pan and zoom by pointer, wheel, keyboard and toolbar. */
export function addControls(canvas: HTMLCanvasElement, board: Board, camera: Camera): void {
  const zoomBy = (factor: number): void =>
    camera.glideTo({ ...camera.view, zoom: camera.view.zoom * factor });
  const zoomIn = (): void => zoomBy(ZOOM_STEP);
  const zoomOut = (): void => zoomBy(1 / ZOOM_STEP);
  const fit = (): void => camera.glideTo(camera.viewOf(board.figures));
  const dismissHighlight = (): void => board.highlight(null);
  const pan = (across: number, down: number): void => {
    const { x, y, zoom } = camera.view;
    camera.glideTo({ x: x + (across * PAN_STEP) / zoom, y: y + (down * PAN_STEP) / zoom, zoom });
  };

  const keys: Partial<Record<string, () => void>> = {
    ArrowLeft: () => pan(-1, 0),
    ArrowRight: () => pan(1, 0),
    ArrowUp: () => pan(0, -1),
    ArrowDown: () => pan(0, 1),
    '+': zoomIn,
    '=': zoomIn,
    '-': zoomOut,
    '0': fit,
    Escape: dismissHighlight,
  };
  canvas.addEventListener('keydown', (event) => {
    const action = keys[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
  canvas.addEventListener('pointerdown', dismissHighlight);
  followPointers(canvas, camera);
  followWheel(canvas, camera);

  element('#zoom-in', HTMLButtonElement).addEventListener('click', zoomIn);
  element('#zoom-out', HTMLButtonElement).addEventListener('click', zoomOut);
  element('#fit', HTMLButtonElement).addEventListener('click', fit);
  const level = element('#zoom-level', HTMLElement);
  camera.addEventListener('change', () => {
    const percent = camera.view.zoom * 100;
    setText(level, percent < 1 ? '<1%' : `${Math.round(percent)}%`);
  });
}
