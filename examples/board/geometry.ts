export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Size {
  readonly width: number;
  readonly height: number;
}

/** A rectangle, placed by its centre. */
export interface Box extends Point, Size {}

export const clamp = (value: number, min: number, max: number): number => Math.min(Math.max(value, min), max);

export const mix = (from: number, to: number, share: number): number => from + (to - from) * share;

export const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);

export const midpoint = (a: Point, b: Point): Point => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });

export function grow(box: Box, margin: number): Box {
  return { x: box.x, y: box.y, width: box.width + 2 * margin, height: box.height + 2 * margin };
}

export function overlaps(a: Box, b: Box): boolean {
  return 2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;
}

export function contains(outer: Box, inner: Box): boolean {
  return (
    2 * Math.abs(outer.x - inner.x) <= outer.width - inner.width &&
    2 * Math.abs(outer.y - inner.y) <= outer.height - inner.height
  );
}

/** The smallest box around one or more boxes. */
export function enclose(boxes: readonly Box[]): Box {
  const left = Math.min(...boxes.map((box) => box.x - box.width / 2));
  const right = Math.max(...boxes.map((box) => box.x + box.width / 2));
  const top = Math.min(...boxes.map((box) => box.y - box.height / 2));
  const bottom = Math.max(...boxes.map((box) => box.y + box.height / 2));
  return { x: (left + right) / 2, y: (top + bottom) / 2, width: right - left, height: bottom - top };
}

export function boxOf({ x, y, width, height }: DOMRectReadOnly): Box {
  return { x: x + width / 2, y: y + height / 2, width, height };
}

/** The largest part of `area` that lies wholly to one side of `obstacle`. */
export function largestPartBeside(area: Box, obstacle: Box): Box {
  if (!overlaps(area, obstacle)) return area;
  const parts = [-1, 1].flatMap((side) => {
    const width = (area.width - obstacle.width) / 2 + side * (area.x - obstacle.x);
    const height = (area.height - obstacle.height) / 2 + side * (area.y - obstacle.y);
    return [
      { ...area, x: obstacle.x + (side * (obstacle.width + width)) / 2, width },
      { ...area, y: obstacle.y + (side * (obstacle.height + height)) / 2, height },
    ];
  });
  const size = ({ width, height }: Box): number => width * height;
  const largest = parts.reduce((a, b) => (size(b) > size(a) ? b : a));
  return size(largest) > 0 ? largest : area;
}
