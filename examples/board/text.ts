import type { Size } from './geometry';
import type { TextSize } from './item';

const FAMILY = "system-ui, 'Segoe UI', Roboto, 'Liberation Sans', sans-serif";
const PIXELS: Record<TextSize, number> = { small: 13, medium: 16, large: 28 };
const LINE_SPACING = 1.3;

/** A label, broken into lines. */
export interface TextBlock extends Size {
  readonly lines: readonly string[];
  readonly font: string;
  readonly lineHeight: number;
}

const ruler = new OffscreenCanvas(1, 1).getContext('2d');
const graphemes = new Intl.Segmenter();

const measure = (text: string): number => ruler?.measureText(text).width ?? 0;

function wrap(paragraph: string, maxWidth: number): string[] {
  // A word that is wider than a line may break after any character.
  const pieces = paragraph
    .split(/(?<=\s)/)
    .flatMap((word) =>
      measure(word.trimEnd()) > maxWidth ? Array.from(graphemes.segment(word), (part) => part.segment) : word,
    );
  const lines: string[] = [];
  let line = '';
  for (const piece of pieces) {
    if (line && measure((line + piece).trimEnd()) > maxWidth) {
      lines.push(line.trimEnd());
      line = '';
    }
    line += piece;
  }
  return [...lines, line.trimEnd()];
}

export function typeset(label: string, size: TextSize, maxWidth: number, bold = false): TextBlock {
  const font = `${bold || size === 'large' ? 650 : 500} ${PIXELS[size]}px ${FAMILY}`;
  if (ruler) ruler.font = font;
  const lines = label.split('\n').flatMap((paragraph) => wrap(paragraph, maxWidth));
  const lineHeight = PIXELS[size] * LINE_SPACING;
  return {
    lines,
    font,
    lineHeight,
    width: Math.max(...lines.map(measure)),
    height: lines.length * lineHeight,
  };
}
