import type { Color } from './item';

export const darkScheme = matchMedia('(prefers-color-scheme: dark)');

const HUES: Record<Color, number> = {
  yellow: 95,
  orange: 58,
  red: 18,
  purple: 305,
  blue: 255,
  teal: 195,
  green: 148,
  gray: 265,
};

/** Lightness and chroma. All colors share them, so any mix of colors looks like one set. */
const TONES = {
  wash: { light: [0.96, 0.018], dark: [0.235, 0.016] },
  fill: { light: [0.94, 0.04], dark: [0.31, 0.055] },
  note: { light: [0.91, 0.085], dark: [0.82, 0.1] },
  noteInk: { light: [0.28, 0.05], dark: [0.24, 0.05] },
  edge: { light: [0.86, 0.045], dark: [0.37, 0.04] },
  line: { light: [0.63, 0.14], dark: [0.68, 0.12] },
  ink: { light: [0.36, 0.1], dark: [0.92, 0.05] },
} as const;

export function tint(color: Color, tone: keyof typeof TONES): string {
  const [lightness, chroma] = TONES[tone][darkScheme.matches ? 'dark' : 'light'];
  return `oklch(${lightness} ${color === 'gray' ? chroma / 6 : chroma} ${HUES[color]})`;
}

/** A color that board.css defines. */
export function pageColor(name: 'paper' | 'accent' | 'dot'): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
