import { isDriver, readFlag, readOptions } from './options.js';
import { Session } from './session.js';
import type { AttachOptions, Handle } from './types.js';
import { mountWidget } from './widget/index.js';

/**
 * Offers this page's WebMCP tools through a relay, and returns the only control over that.
 *
 * @throws {TypeError} If an option is wrong or misspelt.
 */
export function attach(given: AttachOptions): Handle {
  const options = readOptions(given);
  const session = new Session(options);
  const handle: Handle = Object.freeze<Handle>({
    get state() {
      return session.store.state;
    },
    on(event: string, listener) {
      if (event !== 'state') throw new TypeError(`Tabwire: the only event is 'state'.`);
      return session.store.subscribe(listener);
    },
    approve(requestId, role) {
      const driver = isDriver(role);
      return session.act((core) => core.approve(toId(requestId), driver));
    },
    deny: (requestId) => session.act((core) => core.deny(toId(requestId))),
    confirm(callId, allow) {
      readFlag('allow', allow);
      return session.act((core) => core.confirm(toId(callId), allow));
    },
    rotatePairing: () => session.act((core) => core.rotate_code()),
    setRole(userId, role) {
      const driver = isDriver(role);
      return session.act((core) => core.set_role(toId(userId), driver));
    },
    revoke: (userId) => session.act((core) => core.revoke(toId(userId))),
    pause: (paused) => session.pause(readFlag('paused', paused)),
    close() {
      unmount?.();
      return session.close();
    },
  });
  const unmount = options.ui ? mountWidget(handle) : undefined;
  return handle;
}

/** The core takes only strings, and anything else names nothing. */
function toId(id: unknown): string {
  return typeof id === 'string' ? id : '';
}
