import { Trouble } from './trouble.js';

/** A browser hides a refused handshake's answer. To this protocol the relay opens the socket and says why. */
const PROTOCOL = 'tabwire';
/** The browser may be waiting for a permission. The core would give up later, and could not say so. */
const OPEN_PATIENCE_MS = 10_000;

export interface SocketEvents {
  opened(): void;
  received(frame: Uint8Array): void;
  closed(code: number, reason: string): void;
  /** It never opened. */
  failed(why: string): void;
}

/** One socket to the relay at a time. It reports nothing from within `dial` or after `hangUp`. */
export class Socket {
  readonly #relay: string;
  readonly #events: SocketEvents;
  readonly #trouble: Trouble;
  #socket: WebSocket | undefined;
  #timer: number | undefined;
  /** Rises with each hang-up, so that what comes late for an earlier socket is dropped. */
  #turn = 0;

  constructor(relay: string, events: SocketEvents, signal: AbortSignal) {
    this.#relay = relay;
    this.#events = events;
    this.#trouble = new Trouble(relay, signal);
  }

  hangUp(): void {
    this.#turn++;
    clearTimeout(this.#timer);
    const socket = this.#socket;
    if (!socket) return;
    socket.onopen = socket.onmessage = socket.onerror = socket.onclose = null;
    socket.close(1000);
  }

  send(frame: Uint8Array<ArrayBuffer>): void {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(frame);
  }

  dial(): void {
    const fail = (): void => {
      this.hangUp();
      const turn = this.#turn;
      void this.#trouble.explain().then((why) => turn === this.#turn && this.#events.failed(why));
    };
    try {
      const socket = (this.#socket = new WebSocket(this.#relay, PROTOCOL));
      socket.binaryType = 'arraybuffer';
      // One that the page's policy blocks has an error and never closes.
      socket.onerror = socket.onclose = fail;
      this.#timer = setTimeout(fail, OPEN_PATIENCE_MS);
      socket.onopen = () => {
        clearTimeout(this.#timer);
        socket.onerror = null;
        socket.onclose = ({ code, reason }) => this.#events.closed(code, reason);
        this.#events.opened();
      };
      socket.onmessage = ({ data }) => this.#events.received(new Uint8Array(data as ArrayBuffer));
    } catch {
      // The browser refuses ws: from an https: page, for one.
      fail();
    }
  }
}
