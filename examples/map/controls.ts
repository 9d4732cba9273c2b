import { element } from '../board/dom';
import { clamp } from '../board/geometry';
import { followPointers, position } from '../board/pointers';
import type { Atlas } from './atlas';
import type { Camera } from './camera';
import { WHOLE_ISLAND } from './lessons';

const ZOOM_STEP = 1.5;
const PAN_STEP = 0.15;

/** The wheel zooms. */
function followWheel(canvas: HTMLCanvasElement, camera: Camera): void {
  const onWheel = (event: WheelEvent): void => {
    event.preventDefault();
    camera.drag(position(event), position(event), Math.exp(-clamp(event.deltaY, -25, 25) / 120));
  };
  canvas.addEventListener('wheel', onWheel, { passive: false });
}

/** Lets the person move the map and step through the lesson. */
export function addControls(canvas: HTMLCanvasElement, atlas: Atlas): void {
  const { camera } = atlas;
  const next = (): void => atlas.step(1);
  const previous = (): void => atlas.step(-1);
  const zoomIn = (): void => camera.nudge(0, 0, ZOOM_STEP);
  const zoomOut = (): void => camera.nudge(0, 0, 1 / ZOOM_STEP);
  const fit = (): void => void camera.glideTo(WHOLE_ISLAND);

  type Keys = Partial<Record<string, () => void>>;
  const plain: Keys = { ArrowRight: next, ArrowLeft: previous };
  const shifted: Keys = {
    ArrowLeft: () => camera.nudge(-PAN_STEP, 0),
    ArrowRight: () => camera.nudge(PAN_STEP, 0),
    ArrowUp: () => camera.nudge(0, -PAN_STEP),
    ArrowDown: () => camera.nudge(0, PAN_STEP),
  };
  const zooms: Keys = { '+': zoomIn, '=': zoomIn, '-': zoomOut, '0': fit };
  const clicker: Keys = { PageDown: next, PageUp: previous };

  function actionFor({ key, shiftKey, target }: KeyboardEvent): (() => void) | undefined {
    // Fields keep their own keys, and so does the widget, which is outside <main>. A clicker works everywhere.
    const isOurs = (target as Element).matches('body, main :not(select, [type=range], [type=radio])');
    return clicker[key] ?? (isOurs ? (zooms[key] ?? (shiftKey ? shifted : plain)[key]) : undefined);
  }
  const onKey = (event: KeyboardEvent): void => {
    const action = actionFor(event);
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
  // The widget keeps its keys from bubbling.
  window.addEventListener('keydown', onKey, { capture: true });

  const buttons = { next, previous, 'zoom-in': zoomIn, 'zoom-out': zoomOut, fit };
  for (const [id, action] of Object.entries(buttons)) {
    element(`#${id}`, HTMLButtonElement).addEventListener('click', action);
  }
  followPointers(canvas, camera);
  followWheel(canvas, camera);
}
