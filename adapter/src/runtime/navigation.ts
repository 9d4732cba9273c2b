// Watches the page leave for another document.

import { publicAddress } from './address.js';
import { findNavigationApi } from './moves.js';

/** Firefox closes them as a navigation starts, and other browsers only when the page leaves. */
const CLOSES_SOCKETS_EARLY = navigator.userAgent.includes('Firefox/');

export type Absence = 'frozen' | 'reloading' | 'navigated' | 'closed' | 'unknown';

export interface NavigationListener {
  /** `isByPerson` if the browser says so, as for a click on a link. */
  started(destination: string, isByPerson: boolean): void;
  /** The navigation will close the page's sockets as soon as this returns. */
  aboutToDisconnect(): void;
  redirected(destination: string): void;
  /** It was cancelled, or the page's router took it over. */
  cancelled(): void;
}

export class Navigations {
  #type: NavigationType | undefined;
  #inputAt = -Infinity;

  constructor(listener: NavigationListener, signal: AbortSignal) {
    const api = findNavigationApi();
    const onNavigate = ({ destination, downloadRequest, userInitiated }: NavigateEvent): void => {
      if (destination.sameDocument || downloadRequest !== null || !destination.url.startsWith('http')) return;
      listener.started(publicAddress(destination.url), userInitiated);
    };
    const onInput = ({ isTrusted, target }: Event): void => {
      if (isTrusted && (target as Element).localName !== 'tabwire-widget') this.#inputAt = performance.now();
    };
    const onSwap = ({ activation }: PageSwapEvent): void => {
      this.#type = activation?.navigationType ?? 'push';
      if (activation?.entry.url) listener.redirected(publicAddress(activation.entry.url));
    };
    const onUnload = (): void => {
      // This event has no destination. The relay waits for the site's next page, and then learns where that is.
      if (!api) listener.started(publicAddress(location.href), false);
      if (CLOSES_SOCKETS_EARLY) listener.aboutToDisconnect();
    };
    api?.addEventListener('navigate', onNavigate, { signal });
    if (!api || CLOSES_SOCKETS_EARLY) window.addEventListener('beforeunload', onUnload, { signal });
    for (const type of ['navigateerror', 'currententrychange'])
      api?.addEventListener(type, () => listener.cancelled(), { signal });
    for (const type of ['click', 'keydown'])
      window.addEventListener(type, onInput, { capture: true, signal });
    window.addEventListener('pageswap', onSwap, { signal });
    window.addEventListener('pageshow', () => (this.#type = undefined), { signal });
  }

  /** When the person last used the page, by `performance.now`. */
  get inputAt(): number {
    return this.#inputAt;
  }

  /** Why the page is being hidden. Only a tab that closes has no `pageswap` first. */
  get absence(): Absence {
    if (this.#type) return this.#type === 'reload' ? 'reloading' : 'navigated';
    return 'onpageswap' in window && window === top ? 'closed' : 'unknown';
  }
}
