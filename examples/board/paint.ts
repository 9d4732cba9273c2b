import { type Box, distance, grow, midpoint, mix, type Point, type Size } from './geometry';
import type { Arrow, Figure } from './item';
import { PADDING, typesetLabel } from './layout';
import { type TextBlock, typeset } from './text';
import { pageColor, tint } from './theme';

type Pen = CanvasRenderingContext2D;

/** An arrow's tail and head. */
export type Route = readonly [Point, Point];

const CORNERS = { note: 4, rectangle: 12, text: 4, frame: 16 };
const ARROW_CLEARANCE = 7;
const ARROW_HEAD = 11;
const CAPTION_WIDTH = 96;
/** In CSS pixels. */
const MARKER_SIZE = 12;

// Items never change, so each label is typeset once.
const labels = new WeakMap<Figure | Arrow, TextBlock>();

function labelOf(item: Figure | Arrow): TextBlock {
  const label =
    labels.get(item) ??
    (item.shape === 'arrow' ? typeset(item.label, 'small', CAPTION_WIDTH) : typesetLabel(item, item.width));
  labels.set(item, label);
  return label;
}

function write(pen: Pen, text: TextBlock, { x, y }: Point, color: string): void {
  pen.font = text.font;
  pen.fillStyle = color;
  pen.textAlign = 'center';
  pen.textBaseline = 'middle';
  text.lines.forEach((line, row) =>
    pen.fillText(line, x, y - text.height / 2 + (row + 0.55) * text.lineHeight),
  );
}

function traceBox(pen: Pen, { x, y, width, height }: Box, corner: number): void {
  pen.beginPath();
  pen.roundRect(x - width / 2, y - height / 2, width, height, corner);
}

function traceFigure(pen: Pen, figure: Figure, margin = 0): void {
  const box = grow(figure, margin);
  if (figure.shape === 'ellipse') {
    pen.beginPath();
    pen.ellipse(box.x, box.y, box.width / 2, box.height / 2, 0, 0, 2 * Math.PI);
  } else {
    traceBox(pen, box, CORNERS[figure.shape] + margin);
  }
}

function traceRoute(pen: Pen, [tail, head]: Route): void {
  pen.beginPath();
  pen.moveTo(tail.x, tail.y);
  pen.lineTo(head.x, head.y);
}

function fill(pen: Pen, color: string): void {
  pen.fillStyle = color;
  pen.fill();
}

function stroke(pen: Pen, color: string, width: number): void {
  pen.strokeStyle = color;
  pen.lineWidth = width;
  pen.lineCap = pen.lineJoin = 'round';
  pen.stroke();
}

function fillWithShadow(pen: Pen, color: string): void {
  // Shadows ignore the transform, so they are scaled by hand.
  const scale = pen.getTransform().a;
  pen.shadowColor = 'rgb(20 20 40 / 18%)';
  pen.shadowBlur = 8 * scale;
  pen.shadowOffsetY = 3 * scale;
  fill(pen, color);
  pen.shadowColor = 'transparent';
}

/** `presence` runs from 0 to 1 as an item arrives, and back as it leaves. */
export function paintFigure(pen: Pen, figure: Figure, presence: number): void {
  const { shape, color, x, y } = figure;
  const label = labelOf(figure);
  const scale = mix(0.88, 1, presence);
  pen.transform(scale, 0, 0, scale, x * (1 - scale), y * (1 - scale));
  traceFigure(pen, figure);
  if (shape === 'note') {
    fillWithShadow(pen, tint(color, 'note'));
  } else if (shape !== 'text') {
    fill(pen, tint(color, shape === 'frame' ? 'wash' : 'fill'));
    stroke(pen, tint(color, shape === 'frame' ? 'edge' : 'line'), 1.5);
  }
  const labelY = shape === 'frame' ? y - figure.height / 2 + PADDING + label.height / 2 : y;
  write(pen, label, { x, y: labelY }, tint(color, shape === 'note' ? 'noteInk' : 'ink'));
}

export function isTooSmallToSee({ width, height }: Figure, zoom: number): boolean {
  return Math.max(width, height) * zoom < MARKER_SIZE;
}

/** Stands for a figure that is too small to see, at one size whatever the zoom. */
export function paintMarker(pen: Pen, { x, y, color }: Figure, zoom: number): void {
  const size = MARKER_SIZE / zoom;
  traceBox(pen, { x, y, width: size, height: size }, size / 4);
  fill(pen, tint(color, 'note'));
  stroke(pen, tint(color, 'line'), 1.5 / zoom);
}

/** Where a line from a figure's centre towards `target` clears its outline. */
function exit(figure: Figure, target: Point): Point {
  const { x, y, width, height } = grow(figure, ARROW_CLEARANCE);
  const across = (2 * Math.abs(target.x - x)) / width;
  const down = (2 * Math.abs(target.y - y)) / height;
  const reach = (figure.shape === 'ellipse' ? Math.hypot(across, down) : Math.max(across, down)) || 1;
  return { x: mix(x, target.x, 1 / reach), y: mix(y, target.y, 1 / reach) };
}

/** The line between two figures. On a two-way link each arrow keeps to its own side. */
export function route(from: Figure, to: Figure, twoWay: boolean): Route {
  const side = twoWay ? 12 / (distance(from, to) || 1) : 0;
  const shift = ({ x, y }: Point): Point => ({
    x: x + (to.y - from.y) * side,
    y: y - (to.x - from.x) * side,
  });
  return [shift(exit(from, to)), shift(exit(to, from))];
}

/** The middle of the line, or beside it where the caption would hide the arrow's head. */
function captionSpot([tail, head]: Route, { width, height }: Size): Point {
  const middle = midpoint(tail, head);
  const length = distance(tail, head) || 1;
  const dx = (head.x - tail.x) / length;
  const dy = (head.y - tail.y) / length;
  const covered = Math.min(width / Math.abs(dx), height / Math.abs(dy));
  if (covered + 4 * ARROW_HEAD < length) return middle;
  const offset = (Math.abs(dy) * width + Math.abs(dx) * height) / 2 + ARROW_HEAD;
  return { x: middle.x + dy * offset, y: middle.y - dx * offset };
}

export function paintArrow(pen: Pen, arrow: Arrow, [tail, head]: Route, presence: number): void {
  const tip = { x: mix(tail.x, head.x, presence), y: mix(tail.y, head.y, presence) };
  const heading = Math.atan2(head.y - tail.y, head.x - tail.x);
  traceRoute(pen, [tail, tip]);
  for (const barb of [heading - 0.5, heading + 0.5]) {
    pen.moveTo(tip.x, tip.y);
    pen.lineTo(tip.x - ARROW_HEAD * Math.cos(barb), tip.y - ARROW_HEAD * Math.sin(barb));
  }
  stroke(pen, tint(arrow.color, 'line'), 2);
  if (!arrow.label.trim()) return;

  const caption = labelOf(arrow);
  const centre = captionSpot([tail, head], caption);
  traceBox(pen, { ...centre, width: caption.width + 10, height: caption.height + 4 }, 7);
  fill(pen, pageColor('paper'));
  write(pen, caption, centre, tint(arrow.color, 'ink'));
}

/** A glow that closes in on a figure, or on an arrow's route. */
export function paintGlow(pen: Pen, target: Figure | Route, presence: number): void {
  if ('shape' in target) {
    traceFigure(pen, target, mix(28, 7, presence));
    stroke(pen, pageColor('accent'), 2.5);
  } else {
    traceRoute(pen, target);
  }
  pen.globalAlpha *= 0.25;
  stroke(pen, pageColor('accent'), 12);
}

/** Dots across `area`, spaced wider as the view zooms out so that their number stays bounded. */
export function paintGrid(pen: Pen, area: Box, zoom: number): void {
  const step = 32 * 2 ** Math.ceil(Math.log2(0.7 / zoom));
  const dot = 2 / zoom;
  const first = (centre: number, length: number): number => Math.floor((centre - length / 2) / step) * step;
  pen.fillStyle = pageColor('dot');
  for (let x = first(area.x, area.width); x < area.x + area.width / 2; x += step) {
    for (let y = first(area.y, area.height); y < area.y + area.height / 2; y += step) {
      pen.fillRect(x - dot / 2, y - dot / 2, dot, dot);
    }
  }
}
