import { ConnectionDiagnostics } from './diagnostics.js';

/** A browser hides a refused handshake's answer. With this subprotocol the relay opens the socket and says why. */
const PROTOCOL = 'tabwire';
/** The browser may be waiting for a permission. The core would give up later, and could not say so. */
const OPEN_TIMEOUT_MS = 10_000;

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
  readonly #diagnostics: ConnectionDiagnostics;
  #socket: WebSocket | undefined;
  #timer: number | undefined;
  /** Counts hang-ups, so that a late result for an earlier socket is dropped. */
  #generation = 0;

  constructor(relay: string, events: SocketEvents, signal: AbortSignal) {
    this.#relay = relay;
    this.#events = events;
    this.#diagnostics = new ConnectionDiagnostics(relay, signal);
  }

  hangUp(): void {
    this.#generation++;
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
      const generation = this.#generation;
      void this.#diagnostics
        .explain()
        .then((why) => generation === this.#generation && this.#events.failed(why));
    };
    try {
      const socket = (this.#socket = new WebSocket(this.#relay, PROTOCOL));
      socket.binaryType = 'arraybuffer';
      // One that the page's policy blocks has an error and never closes.
      socket.onerror = socket.onclose = fail;
      this.#timer = setTimeout(fail, OPEN_TIMEOUT_MS);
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
