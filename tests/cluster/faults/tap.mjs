import { once } from 'node:events';
import { connect, createServer } from 'node:tls';

/**
 * Stands before one replica's gRPC port, so that one service's link to it can be cut. It holds the
 * cluster's certificates, since only the certificate says which service is calling.
 */
export class Tap {
  #links = new Set();
  #cutOff;

  static async before(cluster, replica) {
    const [tap, service] = [new Tap(), replica.slice(0, -2)];
    const http2 = { ALPNProtocols: ['h2'], noDelay: true };
    tap.server = createServer({ ...cluster.credentials(service), ...http2, requestCert: true }, (inbound) => {
      const caller = inbound.getPeerCertificate().subjectaltname.replace('DNS:', '');
      const target = { host: '127.0.0.1', port: cluster.setting(replica, 'port'), servername: service };
      tap.#join(
        caller,
        inbound,
        connect({ ...cluster.credentials(caller), ...http2, ...target }).setNoDelay(),
      );
    });
    await once(tap.server.listen(0, '127.0.0.1').unref(), 'listening');
    await cluster.addSetting(replica, 'advertise', `127.0.0.1:${tap.server.address().port}`);
    await cluster.restart(replica, 'SIGTERM');
    return tap;
  }

  /** Nothing passes, and neither side is told, as when a cable is pulled. */
  cut(caller) {
    this.#cutOff = caller;
    for (const link of this.#links) link.isCut ||= link.caller === caller;
  }

  restore() {
    this.#cutOff = undefined;
    for (const link of this.#links) if (link.isCut) link.end();
  }

  #join(caller, inbound, outbound) {
    const end = () => this.#links.delete(link) && [inbound, outbound].forEach((socket) => socket.destroy());
    const link = { caller, isCut: caller === this.#cutOff, end };
    this.#links.add(link);
    for (const [from, to] of [
      [inbound, outbound],
      [outbound, inbound],
    ]) {
      from.on('data', (bytes) => link.isCut || to.write(bytes));
      for (const event of ['close', 'error']) from.on(event, () => link.isCut || end());
    }
  }
}
