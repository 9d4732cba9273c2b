// Keeps the widget in reach over what it cannot move into: a canvas, a video or a frame in full screen, or a dialog
// in a closed shadow root.
//
// There it is in sight but inert, unless it is in a modal dialog of its own. That makes the page inert instead, so
// it lasts only while something urgent waits, or while the operator points at the widget or has asked for it by key.

import type { Approach } from '../approach';
import type { Mount } from '../mount';

export class Reach {
  readonly #mount: Mount;
  readonly #dialog = document.createElement('dialog');
  readonly #redraw: () => void;
  readonly #signal: AbortSignal;
  /** It loads when the widget is first blocked. What is urgent can be answered without it. */
  #approach?: Approach;
  #wasBlocked = false;

  constructor(mount: Mount, redraw: () => void, signal: AbortSignal) {
    this.#mount = mount;
    this.#redraw = redraw;
    this.#signal = signal;
    this.#dialog.className = 'lifted';
    this.#dialog.ariaLabel = mount.layer.ariaLabel;
    mount.theme.append(this.#dialog);
  }

  /** After a draw: comes above what has opened since. */
  keep(isUrgent: boolean, hasOverlay: boolean): void {
    const { theme, layer } = this.#mount;
    const mayLift = isUrgent || (!hasOverlay && this.#approach?.isWanted);
    if (!mayLift && layer.parentNode !== theme) {
      this.#dialog.close();
      theme.prepend(layer);
      layer.togglePopover(true);
    }
    const isCovered = (): boolean => (isUrgent || !hasOverlay) && !this.#isOnTop();
    if (isCovered()) {
      layer.togglePopover(false);
      layer.togglePopover(true);
    }
    if (mayLift && isCovered()) this.#lift();
    const isBlocked = this.#dialog.open || isCovered();
    if (isBlocked && !this.#wasBlocked && !this.#approach) this.#loadApproach();
    this.#wasBlocked = isBlocked;
    this.#approach?.follow(isBlocked);
  }

  #loadApproach(): void {
    import('../approach.js').then(
      ({ Approach }) => {
        this.#approach ??= new Approach(this.#mount, this.#redraw, this.#signal);
        this.#redraw();
      },
      (error: unknown) => console.error('Tabwire:', error),
    );
  }

  #lift(): void {
    const { layer } = this.#mount;
    this.#dialog.close();
    this.#dialog.append(layer);
    this.#dialog.showModal();
    layer.togglePopover(true);
    layer.querySelector<HTMLElement>('.queue, .dock')?.focus();
  }

  #isOnTop(): boolean {
    const { root, layer } = this.#mount;
    const part = layer.querySelector('.queue, .dock');
    if (!part) return true;
    const { x, y, width, height } = part.getBoundingClientRect();
    const onTop = root.elementFromPoint(x + width / 2, y + height / 2);
    // There is nothing at a point outside of the window, and only the root during a view transition.
    return !onTop || layer.contains(onTop) || onTop.matches('.cover, :root');
  }
}
