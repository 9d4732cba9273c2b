// Stands in for a node. It runs each pod that the controllers make as a local process, probes it,
// reports on it, and forwards each Service's address to its ready pods. It enforces no network policy
// and no resource limit.

import { randomInt } from 'node:crypto';
import { copyFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { TABWIRE } from '../../support/command.mjs';
import { Container } from './container.mjs';
import { stop } from './programs.mjs';

const POLL_MS = 500;
const RESTART_MS = 3000;

export class Node {
  /** Every pod that it has run, oldest first. */
  pods = [];
  /** What a kubelet would have reported as a problem. */
  troubles = [];
  #proxies = new Map();
  #isStopping = false;

  constructor(kubernetes, folder) {
    // A copy, which the pods' user can reach wherever the checkout is.
    Object.assign(this, { kubernetes, folder, binary: join(folder, 'tabwire') });
    copyFileSync(TABWIRE, this.binary);
    this.watching = this.#watch();
  }

  async stop() {
    this.#isStopping = true;
    await this.watching;
    await Promise.all(this.pods.map((pod) => stop(pod.process, 'SIGQUIT')));
    await Promise.all(this.pods.map((pod) => pod.life));
    for (const proxy of this.#proxies.values()) proxy.close();
  }

  newest(component) {
    return this.pods.findLast(({ labels }) => labels['app.kubernetes.io/component'] === component);
  }

  async #watch() {
    while (!this.#isStopping) {
      const { items } = await this.kubernetes.api('/api/v1/pods');
      this.services = (await this.kubernetes.api('/api/v1/services')).items;
      // A new Service may get the address of one that is gone.
      for (const [uid, proxy] of this.#proxies)
        if (!this.services.some(({ metadata }) => metadata.uid === uid)) {
          proxy.close();
          this.#proxies.delete(uid);
        }
      this.services
        .filter(({ spec }) => spec.selector && spec.clusterIP !== 'None')
        .forEach(this.#forward, this);
      const wanted = items.filter(({ metadata }) => !metadata.deletionTimestamp);
      for (const pod of this.pods) pod.isWanted = wanted.some(({ metadata }) => metadata.uid === pod.uid);
      for (const found of wanted.filter(
        ({ metadata }) => !this.pods.some(({ uid }) => uid === metadata.uid),
      )) {
        const number = this.pods.length;
        const address = `${this.kubernetes.network}.${1 + Math.floor(number / 250)}.${1 + (number % 250)}`;
        const pod = {
          ...found.metadata,
          ...found.spec,
          isWanted: true,
          container: new Container(this, found, address),
        };
        pod.life = this.#run(pod).catch((error) => this.troubles.push(`${pod.name}: ${error.message}`));
        this.pods.push(pod);
      }
      await sleep(POLL_MS);
    }
  }

  async #run(pod) {
    const { container } = pod;
    const { readinessProbe, livenessProbe } = container.spec;
    pod.process = await container.start();
    let status;
    let failures = 0;
    pod.process.ended.then((end) => (status = end.status ?? 137));
    while (status === undefined && pod.isWanted && !this.#isStopping) {
      failures = readinessProbe && (await container.passes(readinessProbe)) ? 0 : failures + 1;
      const isReady = failures === 0 || Boolean(pod.isReady && failures < readinessProbe.failureThreshold);
      if (isReady && !pod.isReady && livenessProbe && !(await container.passes(livenessProbe)))
        this.troubles.push(`${pod.name} is ready, and fails its liveness probe.`);
      if (isReady !== pod.isReady) await this.#report(pod, 'Running', isReady, { running: {} });
      await sleep(isReady ? POLL_MS * 2 : POLL_MS);
    }
    pod.isReady = false;
    if (status === undefined) return this.#terminate(pod);
    if (pod.restartPolicy === 'Always' && pod.isWanted && !this.#isStopping) {
      this.troubles.push(`${pod.name} ended by itself:\n${pod.process.log}`);
      await this.#report(pod, 'Running', false, { terminated: { exitCode: status } });
      await sleep(RESTART_MS);
      return pod.isWanted && !this.#isStopping && this.#run(pod);
    }
    await this.#report(pod, status ? 'Failed' : 'Succeeded', false, { terminated: { exitCode: status } });
  }

  async #terminate(pod) {
    const kill = setTimeout(
      () => pod.process.child.kill('SIGKILL'),
      pod.terminationGracePeriodSeconds * 1000,
    );
    pod.drained = await stop(pod.process).finally(() => clearTimeout(kill));
  }

  async #report(pod, phase, ready, state) {
    const now = new Date().toISOString().replace(/\.\d+/, '');
    const { name, image } = pod.container.spec;
    pod.isReady = ready;
    const status = {
      phase,
      podIP: pod.container.address,
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: now }],
      containerStatuses: [{ name, image, ready, state }],
    };
    await this.kubernetes.api(`/api/v1/namespaces/${pod.namespace}/pods/${pod.name}/status`, { status });
  }

  #forward({ metadata, spec: { clusterIP, selector, ports } }) {
    if (this.#proxies.has(metadata.uid)) return;
    const isBehind = ({ isReady, namespace, labels }) =>
      isReady &&
      namespace === metadata.namespace &&
      Object.entries(selector).every(([key, value]) => labels[key] === value);
    const proxy = createServer({ noDelay: true }, (client) => {
      const ready = this.pods.filter(isBehind);
      if (!ready.length) return client.destroy();
      const { container } = ready[randomInt(ready.length)];
      const server = connect({
        host: container.address,
        port: container.port(ports[0].targetPort),
        noDelay: true,
      });
      pipeline(client, server, client, () => {});
    });
    this.#proxies.set(metadata.uid, proxy.listen(ports[0].port, clusterIP));
  }
}
