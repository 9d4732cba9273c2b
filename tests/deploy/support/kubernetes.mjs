// A real control plane on loopback: etcd, kube-apiserver and kube-controller-manager.

import assert from 'node:assert/strict';
import { generateKeyPairSync, randomInt, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { start } from '../../support/command.mjs';
import { freePort } from '../../support/ports.mjs';
import { until } from '../../support/wait.mjs';
import { run, stop } from './programs.mjs';

const flags = (all) => Object.entries(all).map(([name, value]) => `--${name}=${value}`);

export class Kubernetes {
  /** Pods and Services get addresses that begin with this. Linux has all of 127.0.0.0/8 on loopback. */
  network = `127.${randomInt(100, 250)}`;
  #token = randomUUID();
  #servers = [];

  /** `certificate` is for this machine. */
  async start(folder, certificate) {
    const [etcd, peers] = [await freePort(), await freePort()].map((port) => `http://127.0.0.1:${port}`);
    const write = (name, content) => (writeFileSync(join(folder, name), content), join(folder, name));
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const signingKey = write('accounts.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));
    const port = await freePort();
    [this.url, this.ca] = [`https://127.0.0.1:${port}`, readFileSync(certificate.ca)];
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'test',
      clusters: [{ name: 'test', cluster: { server: this.url, 'certificate-authority': certificate.ca } }],
      users: [{ name: 'test', user: { token: this.#token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    };
    this.env = { KUBECONFIG: write('kubeconfig', JSON.stringify(config)), HOME: folder };

    this.#serve('etcd', {
      'data-dir': join(folder, 'etcd'),
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': peers,
    });
    this.#serve('kube-apiserver', {
      'etcd-servers': etcd,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': port,
      'endpoint-reconciler-type': 'none',
      'service-cluster-ip-range': `${this.network}.0.0/24`,
      'tls-cert-file': certificate.cert,
      'tls-private-key-file': certificate.key,
      'token-auth-file': write('tokens.csv', `${this.#token},admin,1,system:masters\n`),
      'authorization-mode': 'RBAC',
      'service-account-key-file': signingKey,
      'service-account-signing-key-file': signingKey,
      'service-account-issuer': this.url,
    });
    await until('the API server', () => this.api('/api/v1/namespaces/default').catch(() => false));
    // The controller manager gives up on one that answers and is not healthy yet.
    await until('its health', () => this.kubectl('default', ['get', '--raw', '/readyz']).catch(() => false));
    this.#serve('kube-controller-manager', {
      kubeconfig: this.env.KUBECONFIG,
      'leader-elect': false,
      'secure-port': 0,
      'flex-volume-plugin-dir': folder,
    });
  }

  /** Traefik as the ingress controller. It dials Services, since no Endpoint may be on loopback. */
  async startIngress() {
    this.ports = { http: await freePort(), https: await freePort() };
    this.#serve('traefik', {
      'global.checknewversion': false,
      'global.sendanonymoususage': false,
      'entrypoints.web.address': `127.0.0.1:${this.ports.http}`,
      'entrypoints.websecure.address': `127.0.0.1:${this.ports.https}`,
      'entrypoints.websecure.http.tls': true,
      'providers.kubernetesingress.nativelbbydefault': true,
      // So each request goes to a pod that is ready then, as it would through Endpoints.
      'serverstransport.maxidleconnsperhost': -1,
    });
    await this.apply('default', {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'IngressClass',
      metadata: { name: 'traefik' },
      spec: { controller: 'traefik.io/ingress-controller' },
    });
  }

  #serve(program, options) {
    this.#servers.unshift(start(program, flags(options), this.env));
  }

  async stop() {
    for (const server of this.#servers) await stop(server, 'SIGKILL');
  }

  /** Reads an object, or merges `patch` into it. Nothing, if it is not there. */
  async api(path, patch) {
    const headers = {
      authorization: `Bearer ${this.#token}`,
      'content-type': 'application/merge-patch+json',
    };
    const outgoing = request(this.url + path, { method: patch ? 'PATCH' : 'GET', headers, ca: this.ca });
    const [response] = await once(outgoing.end(JSON.stringify(patch)), 'response');
    const body = await text(response);
    assert.ok([200, 404].includes(response.statusCode), body);
    return response.statusCode === 200 ? JSON.parse(body) : undefined;
  }

  /** A Secret's decoded data. */
  async secret(namespace, name) {
    const { data } = (await this.api(`/api/v1/namespaces/${namespace}/secrets/${name}`)) ?? {};
    return (
      data &&
      Object.fromEntries(
        Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]),
      )
    );
  }

  kubectl(namespace, words, input) {
    return run('kubectl', ['--warnings-as-errors', '-n', namespace, ...words], { env: this.env, input });
  }

  apply(namespace, object) {
    return this.kubectl(namespace, ['apply', '-f', '-'], JSON.stringify(object));
  }

  /** Helm has no flag that makes a warning an error, so anything on its standard error is one. */
  async helm(namespace, words) {
    const { status, stdout, stderr } = await start('helm', ['-n', namespace, ...words], this.env).ended;
    assert.deepEqual({ status, stderr }, { status: 0, stderr: '' }, `helm ${words.join(' ')}\n${stderr}`);
    return stdout;
  }

  async createRestrictedNamespace(name) {
    const modes = ['enforce', 'warn'].map((mode) => [`pod-security.kubernetes.io/${mode}`, 'restricted']);
    const metadata = { name, labels: Object.fromEntries(modes) };
    await this.apply('default', { apiVersion: 'v1', kind: 'Namespace', metadata });
    await until('its service account', () => this.api(`/api/v1/namespaces/${name}/serviceaccounts/default`));
  }
}
