// The launcher. Every visitor loads this, so it does little but load the rest when that is needed.

import css from './launcher.css';
import type { Widget, WidgetOptions } from './mount';

export type { Widget } from './mount';

/** Its label, and what it says after a failed load. All but the English are model-translated. */
const LABELS: Record<string, string[] | undefined> = {
  en: ['Connect an assistant', 'Retry'],
  es: ['Conectar un asistente', 'Reintentar'],
  de: ['Assistent verbinden', 'Wiederholen'],
  fr: ['Connecter un assistant', 'Réessayer'],
  ja: ['アシスタントを接続', '再試行'],
};

export function mountWidget(options: WidgetOptions): Widget {
  const { handle, ui, signal } = options;
  const start = ui.start ?? (options.hasPageToken ? 'launcher' : 'open');
  const host = document.createElement('tabwire-widget');
  const root = host.attachShadow({ mode: 'closed' });
  const theme = root.appendChild(document.createElement('div'));
  const layer = theme.appendChild(document.createElement('aside'));
  const launcher = layer.appendChild(document.createElement('button'));
  const sheet = new CSSStyleSheet();
  let frame: Promise<Widget | undefined> | undefined;
  let hasFailed = false;

  function load(): Promise<Widget | undefined> {
    return (frame ??= import('./frame/index.js')
      .then(({ startFrame }) => startFrame(options, { root, theme, layer, launcher, start }))
      .catch((error: unknown) => {
        console.error('Tabwire:', error);
        launcher.hidden = false;
        return (frame = undefined);
      })
      .finally(() => {
        hasFailed = !frame;
        refresh();
      }));
  }

  function refresh(): void {
    const page = document.documentElement;
    const label = (LABELS[page.lang.slice(0, 2).toLowerCase()] ?? LABELS.en)?.[+hasFailed];
    launcher.textContent = ui.strings?.[hasFailed ? 'retry' : 'launcher'] ?? label ?? '';
    theme.dir = document.querySelector('body')?.dir || page.dir || 'ltr';
    if (signal.aborted) return;
    // Beside the body, it outlives routers that replace the body.
    if (!host.isConnected) page.append(host);
    layer.togglePopover(true);
  }

  function loadIfNeeded(): void {
    if (handle.state.link !== 'idle' || handle.state.error) void load();
  }

  sheet.replaceSync(css);
  root.adoptedStyleSheets = [sheet];
  layer.popover = 'manual';
  layer.ariaLabel = launcher.title = ui.name ?? 'Tabwire';
  launcher.className = 'launcher';
  launcher.hidden = start !== 'launcher';
  launcher.onclick = () => handle.show();

  // To the page, these would be shortcuts, or a click outside of its dialog or menu.
  for (const type of 'pointerdown mousedown touchstart touchmove click wheel keydown keypress paste'.split(
    ' ',
  ))
    root.addEventListener(type, (event) => event.stopPropagation(), { passive: true });
  // A click leaves the keyboard with the page.
  theme.onmousedown = ({ target }) => (target as Element).closest('label,input,.selectable') !== null;

  // It loses its size when a framework throws out what it did not make.
  const resizes = new ResizeObserver(() => requestAnimationFrame(refresh));
  const languages = new MutationObserver(refresh);
  function begin(): void {
    resizes.observe(layer);
    languages.observe(document, { subtree: true, attributeFilter: ['lang', 'dir'] });
    refresh();
  }
  if (document.querySelector('body')) begin();
  else document.addEventListener('DOMContentLoaded', begin, { signal });

  const unsubscribe = handle.on('state', loadIfNeeded);
  loadIfNeeded();
  signal.addEventListener('abort', () => {
    unsubscribe();
    languages.disconnect();
    host.remove();
  });
  return { show: () => void load().then((loaded) => loaded?.show()) };
}
