import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A proxy in front of PostgreSQL, so that connections to it can go silent, break or move. `url` leads through it. */
export class DatabaseTap {
  #links = new Set();
  #isCut = false;
  /** PostgreSQL's. Changing it moves new connections, as a DNS name would. */
  port;

  static async before(databaseUrl) {
    const [tap, url] = [new DatabaseTap(), new URL(databaseUrl)];
    tap.port = Number(url.port);
    const target = () => ({ host: url.hostname, port: tap.port, noDelay: true });
    const server = createServer({ noDelay: true }, (inbound) => tap.#join(inbound, connect(target())));
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    url.port = server.address().port;
    return Object.assign(tap, { url: String(url) });
  }

  /** Nothing passes on the open connections, and neither side is told. New ones work, as after a failover. */
  silence() {
    for (const link of this.#links) link.isSilent = true;
  }

  /** New ones are silent too. */
  cut() {
    this.#isCut = true;
    this.silence();
  }

  /** Closes the silent ones. */
  restore() {
    this.#isCut = false;
    for (const link of this.#links) if (link.isSilent) link.end();
  }

  /** Closes every open connection. */
  disconnect() {
    for (const link of this.#links) link.end();
  }

  #join(inbound, outbound) {
    const end = () => this.#links.delete(link) && [inbound, outbound].forEach((socket) => socket.destroy());
    const link = { isSilent: this.#isCut, end };
    this.#links.add(link);
    for (const [from, to] of [
      [inbound, outbound],
      [outbound, inbound],
    ]) {
      from.on('data', (bytes) => link.isSilent || to.write(bytes));
      for (const event of ['close', 'error']) from.on(event, () => link.isSilent || end());
    }
  }
}
