import type { Actions } from './attachment/index.js';
import { readOptions } from './options.js';
import { errorLogger } from './page/errors.js';
import { encodeState } from './page/page-state.js';
import { Store } from './page/store.js';
import type { PageWatch } from './page/watch.js';
import type { AttachOptions, Handle } from './types.js';
import { mountWidget } from './widget/index.js';

export function attachTo(page: PageWatch, given: AttachOptions): Handle {
  const options = readOptions(given);
  const store = new Store(options.policy);
  const closed = new AbortController();
  let actions: Actions | undefined;
  store.subscribe(errorLogger());
  page.history.recordVisit(closed.signal);
  store.set({ link: 'connecting' });
  const loading = import('./attachment/index.js').then(
    ({ start }) => (actions = start(options, page, store)),
  );
  const forward =
    (name: keyof Actions) =>
    (...values: unknown[]) =>
      actions ? (actions[name] as (...values: unknown[]) => unknown)(...values) : false;
  const names =
    'approve deny confirm rotatePairing setRole forget revoke pause goOn signOut invite cancelInvite agentToken cancelAgent acceptProposal dismissProposal dismissAllProposals startSession extendSession endSession renewSessionLink sessionRecord discardRecord markRecordSaved reconnect';
  const handle: Handle = Object.freeze<Handle>({
    ...(Object.fromEntries(
      names.split(' ').map((name) => [name, forward(name as keyof Actions)]),
    ) as unknown as Actions),
    get state() {
      return store.state;
    },
    on(event: string, listener) {
      if (event !== 'state') throw new TypeError(`Tabwire: the only event is 'state'.`);
      return store.subscribe(listener);
    },
    publishState(value) {
      const encoded = encodeState(value);
      if (encoded.ok)
        actions ? actions.publish(encoded.json) : void loading.then((it) => it.publish(encoded.json));
      return encoded.ok ? { ok: true } : encoded;
    },
    show() {
      widget?.show();
      return widget !== undefined;
    },
    close() {
      closed.abort();
      if (actions) return actions.close();
      void loading.then((it) => it.close());
      return true;
    },
  });
  const widget = options.ui
    ? mountWidget({
        handle,
        ui: options.ui,
        hasPageToken: options.pageToken !== undefined,
        signal: closed.signal,
      })
    : undefined;
  return handle;
}
