import type { MapState } from './types.js';

/** Publishes only complete states. A move changes several things in turn, and watchers should see one step. */
export class Publisher {
  readonly #read: () => MapState;
  readonly #send: (state: MapState) => void;
  #sent = '';
  #writes = 0;

  constructor(read: () => MapState, send: (state: MapState) => void) {
    this.#read = read;
    this.#send = send;
  }

  /** Publishes once the running code is done, unless a write is under way or nothing differs. */
  changed(): void {
    queueMicrotask(() => {
      if (this.#writes === 0 && JSON.stringify(this.#read()) !== this.#sent) this.#publish();
    });
  }

  async after<T>(write: () => Promise<T>): Promise<T> {
    this.#writes++;
    try {
      const result = await write();
      this.#publish();
      return result;
    } finally {
      this.#writes--;
      // A write that failed may have got part of the way.
      this.changed();
    }
  }

  #publish(): void {
    const state = this.#read();
    this.#sent = JSON.stringify(state);
    this.#send(state);
  }
}
