// `tabwire check` and `tabwire lesson` run this before a page's own scripts. It turns the page to their relay, and lets them see the widget.

import { locate, shownText } from '../testing/inside.js';

/** The check wraps this script in a function with this parameter. */
declare const checkRelay: string;

let widget: ShadowRoot | undefined;
let hasDialled = false;
/** The relay of the adapter that `inject` has added. */
let injectedRelay: string | undefined;

window.WebSocket = new Proxy(WebSocket, {
  construct(target, [url, ...rest]: [string | URL, ...unknown[]], newTarget) {
    const { href, pathname } = new URL(url, location.href);
    const isPagesRelay = /\/page\/?$/.test(pathname) && href !== injectedRelay;
    hasDialled ||= isPagesRelay;
    return Reflect.construct(target, [isPagesRelay ? checkRelay : url, ...rest], newTarget) as object;
  },
});

// eslint-disable-next-line @typescript-eslint/unbound-method -- the proxy passes `this` on
Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
  apply(target, host: Element, options: [ShadowRootInit]) {
    const root = Reflect.apply(target, host, options);
    if (host.localName === 'tabwire-widget') widget = root;
    return root;
  },
});

async function look(): Promise<object> {
  const { modelContext } = document as { modelContext?: { getTools(): Promise<unknown[]> } };
  return {
    hasWidget: widget?.isConnected ?? false,
    hasDialled,
    path: location.pathname,
    isLoaded: document.readyState === 'complete',
    text: widget ? shownText(widget) : '',
    tools: modelContext ? (await modelContext.getTools()).length : null,
  };
}

Object.defineProperty(window, 'tabwireCheck', {
  value: {
    look,
    /** A launcher or a hidden widget does not connect by itself. */
    show() {
      document.dispatchEvent(new Event('tabwire:show'));
      return look();
    },
    locate: (name: string) => (widget ? locate(widget, name) : null),
    store(items: [name: string, value: string][]) {
      for (const [name, value] of items) localStorage.setItem(name, value);
    },
    /** For a page that has no widget of its own. */
    async inject(module: string, relay: string) {
      const { attach } = (await import(module)) as { attach: (options: object) => unknown };
      injectedRelay = relay;
      attach({ relay });
    },
  },
});
