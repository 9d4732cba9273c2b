import { type Content, h } from './dom';

/** Strokes on a square of 16. */
const PATHS = {
  down: 'M4 6l4 4 4-4',
  previous: 'M10 4L6 8l4 4',
  next: 'M6 4l4 4-4 4',
  close: 'M4 4l8 8M12 4l-8 8',
  more: 'M3 8h.5M7.75 8h.5M12.5 8h.5',
  grip: 'M6 4h.1M10 4h.1M6 8h.1M10 8h.1M6 12h.1M10 12h.1',
  copy: 'M6 6h7v7H6zM3 10V3h7',
  done: 'M3 8.5l3.5 3.5L13 4.5',
  retry: 'M13 8a5 5 0 1 1-2-4M12 1.5v3H9',
};

export type Icon = keyof typeof PATHS;

export function icon(name: Icon): Content {
  return h(`svg.${name}`, { viewBox: '0 0 16 16', 'aria-hidden': true }, h('path', { d: PATHS[name] }));
}
