import type { Box } from './geometry';

export const SHAPES = ['note', 'rectangle', 'ellipse', 'text', 'frame', 'arrow'] as const;
export const COLORS = ['yellow', 'orange', 'red', 'purple', 'blue', 'teal', 'green', 'gray'] as const;
export const TEXT_SIZES = ['small', 'medium', 'large'] as const;

export type Shape = (typeof SHAPES)[number];
export type Color = (typeof COLORS)[number];
export type TextSize = (typeof TEXT_SIZES)[number];

interface Labelled {
  readonly id: string;
  readonly label: string;
  readonly color: Color;
}

/** Anything that has a place of its own. */
export interface Figure extends Labelled, Box {
  readonly shape: Exclude<Shape, 'arrow'>;
  readonly textSize: TextSize;
}

/** Joins two figures, named by id. */
export interface Arrow extends Labelled {
  readonly shape: 'arrow';
  readonly from: string;
  readonly to: string;
}

export type Item = Figure | Arrow;

/** An item that the board has yet to give an id. */
export type Draft = Omit<Figure, 'id'> | Omit<Arrow, 'id'>;
