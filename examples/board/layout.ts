import { type Box, contains, distance, grow, overlaps, type Point, type Size } from './geometry';
import type { Figure } from './item';
import { type TextBlock, typeset } from './text';

export const PADDING = 14;
const GAP = 64;

export const DEFAULT_SIZES: Record<Figure['shape'], Size> = {
  note: { width: 160, height: 110 },
  rectangle: { width: 160, height: 70 },
  ellipse: { width: 160, height: 90 },
  text: { width: 600, height: 0 },
  frame: { width: 400, height: 300 },
};

type Content = Pick<Figure, 'shape' | 'label' | 'textSize'>;

/** The share of a shape's width and height that its label may use. */
const usable = (shape: Figure['shape']): number => (shape === 'ellipse' ? 0.85 : 1);
const padding = (shape: Figure['shape']): number => (shape === 'text' ? 4 : PADDING);

export function typesetLabel({ shape, label, textSize }: Content, width: number): TextBlock {
  return typeset(label, textSize, width * usable(shape) - 2 * padding(shape), shape === 'frame');
}

/** The size asked for or the shape's default, made taller if the label needs it. Bare text hugs its label. */
export function sizeFor(content: Content, asked: Partial<Size>): Size {
  const { shape } = content;
  const { width = DEFAULT_SIZES[shape].width, height = DEFAULT_SIZES[shape].height } = asked;
  const text = typesetLabel(content, width);
  return {
    width: shape === 'text' ? Math.ceil(text.width + 2 * padding(shape)) : width,
    height: Math.max(height, Math.ceil((text.height + 2 * padding(shape)) / usable(shape))),
  };
}

/** The free spot nearest the middle of `visible`, and inside it if there is one. */
export function freeSpot(size: Size, taken: readonly Box[], visible: Box): Point {
  const besideOthers = taken.flatMap(({ x, y, width, height }) => {
    const dx = (width + size.width) / 2 + GAP;
    const dy = (height + size.height) / 2 + GAP;
    return [
      { x: x + dx, y },
      { x: x - dx, y },
      { x, y: y + dy },
      { x, y: y - dy },
    ];
  });
  const free = [visible, ...besideOthers]
    .map(({ x, y }) => ({ x: Math.round(x), y: Math.round(y), ...size }))
    .filter((spot) => !taken.some((box) => overlaps(grow(spot, GAP / 2), box)))
    .sort((a, b) => distance(a, visible) - distance(b, visible));
  const { x, y } = free.find((spot) => contains(visible, spot)) ?? free[0] ?? visible;
  return { x, y };
}
