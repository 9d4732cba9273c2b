import type { Board } from './board';
import type { Camera, View } from './camera';
import type { Box } from './geometry';
import type { Arrow, Item } from './item';
import {
  isTooSmallToSee,
  paintArrow,
  paintFigure,
  paintGlow,
  paintGrid,
  paintMarker,
  route,
  type Route,
} from './paint';
import { Presence } from './presence';
import { darkScheme } from './theme';

/** Frames lie at the back, the larger behind the smaller, and arrows pass behind the other figures. */
function depth(item: Item): number {
  if (item.shape === 'frame') return -item.width * item.height;
  return item.shape === 'arrow' ? 0 : 1;
}

function routeOf(arrow: Arrow, items: readonly Item[]): Route | undefined {
  const figures = items.filter((item) => item.shape !== 'arrow');
  const [from, to] = [arrow.from, arrow.to].map((id) => figures.find((figure) => figure.id === id));
  const twoWay = items.some(
    (item) => item.shape === 'arrow' && item.from === arrow.to && item.to === arrow.from,
  );
  return from && to && route(from, to, twoWay);
}

/** Blanks the canvas, and points the pen at board units. Returns the part of the board that it covers. */
function prepare(pen: CanvasRenderingContext2D, { x, y, zoom }: View, screen: Box): Box {
  const { canvas } = pen;
  const { width, height } = canvas.getBoundingClientRect();
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.transform(zoom, 0, 0, zoom, screen.x - x * zoom, screen.y - y * zoom);
  return {
    x: x + (width / 2 - screen.x) / zoom,
    y: y + (height / 2 - screen.y) / zoom,
    width: width / zoom,
    height: height / zoom,
  };
}

/** Moving to another display changes the density without a resize. */
function onDensityChange(listener: () => void): void {
  const changed = (): void => {
    listener();
    onDensityChange(listener);
  };
  matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener('change', changed, { once: true });
}

/** Keeps the canvas in step with the board and the camera. It draws only while something changes. */
export function showBoard(canvas: HTMLCanvasElement, board: Board, camera: Camera): void {
  const pen = canvas.getContext('2d');
  if (!pen) return;
  const items = new Presence<Item>();
  const glows = new Presence<Item>();
  let scheduled = false;

  const faded = (presence: number, paint: () => void): void => {
    pen.save();
    pen.globalAlpha = presence;
    paint();
    pen.restore();
  };

  const draw = (): void => {
    scheduled = false;
    const now = performance.now();
    const view = camera.viewAt(now);
    paintGrid(pen, prepare(pen, view, camera.screen), view.zoom);

    const shown = [...items.update(board.items, now)].sort(([a], [b]) => depth(a) - depth(b));
    const all = shown.map(([item]) => item);
    for (const [item, presence] of shown) {
      if (item.shape === 'arrow') {
        const line = routeOf(item, all);
        if (line) faded(presence, () => paintArrow(pen, item, line, presence));
      } else if (isTooSmallToSee(item, view.zoom)) {
        faded(presence, () => paintMarker(pen, item, view.zoom));
      } else {
        faded(presence, () => paintFigure(pen, item, presence));
      }
    }

    const highlighted = board.items.filter((item) => item.id === board.highlighted);
    for (const [item, presence] of glows.update(highlighted, now)) {
      const target = item.shape === 'arrow' ? routeOf(item, all) : item;
      if (target) faded(presence, () => paintGlow(pen, target, presence));
    }

    if (items.fading || glows.fading || view !== camera.view) schedule();
  };

  const schedule = (): void => {
    if (!scheduled) requestAnimationFrame(draw);
    scheduled = true;
  };

  for (const source of [board, camera, darkScheme]) source.addEventListener('change', schedule);
  new ResizeObserver(schedule).observe(canvas);
  onDensityChange(schedule);
}
