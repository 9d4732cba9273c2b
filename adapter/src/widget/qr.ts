import { generate } from 'lean-qr/nano';
import { type Content, h } from './dom';

export function qrCode(label: string, content: string): Content {
  function drawn(canvas: HTMLCanvasElement): void {
    if (canvas.hasAttribute('width')) return;
    // Dark on white in both themes, because many scanners cannot read the inverse.
    generate(content).toCanvas(canvas, { off: [255, 255, 255] });
  }
  return h('canvas', { key: content, role: 'img', 'aria-label': label, drawn });
}
