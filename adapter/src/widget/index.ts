// Puts the operator's widget on the page and decides when it is drawn.

import { steadyNow } from '../util/clock';
import type { Handle, State, UiOptions } from '../types';
import { announcerView } from './announcer';
import { observeButtons } from './arming';
import { element } from './dom';
import { frameView } from './frame';
import { makeMovable } from './position';
import { untilNextWarning } from './room';
import roomsCss from './rooms.css';
import { titleCounter } from './title';
import { waitingCount } from './waiting';
import css from './widget.css';

export interface WidgetOptions {
  readonly handle: Handle;
  readonly ui: UiOptions;
  readonly hasPageToken: boolean;
  /** Removes the widget. */
  readonly signal: AbortSignal;
}

export interface Widget {
  /** Opens it. `handle.show()` calls this, after it has begun to connect. */
  show(): void;
}

/** Shows the widget for `handle`, as soon as the document has a body. */
export function mountWidget({ handle, signal }: WidgetOptions): Widget {
  if (document.querySelector('body')) show(handle, signal);
  else document.addEventListener('DOMContentLoaded', () => show(handle, signal), { once: true, signal });
  return { show: () => undefined };
}

function show(handle: Handle, signal: AbortSignal): void {
  const host = document.createElement('tabwire-widget');
  const root = host.attachShadow({ mode: 'closed' });
  const frame = frameView(handle, root, requestDraw);
  const announcer = announcerView();
  const showInTitle = titleCounter();
  // A popover is in the top layer, out of reach of the page's z-index, transforms and clipping.
  const layer = element(
    'aside',
    { popover: 'manual', lang: 'en', 'aria-label': 'Tabwire' },
    frame.node,
    announcer.node,
  );
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css + roomsCss);
  root.adoptedStyleSheets = [sheet];
  root.append(layer);

  let nextFrame = 0;
  let nextTick = 0;
  // A framework that renders the whole document throws out what it did not make.
  const removals = new MutationObserver(requestDraw);

  // Drawing waits for a frame, so a burst of calls costs one layout and a background tab costs none.
  function requestDraw(): void {
    clearTimeout(nextTick);
    nextFrame ||= requestAnimationFrame(draw);
  }

  function stayOnPage(): void {
    if (!host.isConnected) {
      // Beside the body, it outlives routers that replace the body.
      document.documentElement.append(host);
      for (const parent of [document, document.documentElement])
        removals.observe(parent, { childList: true });
    }
    if ('showPopover' in layer && !layer.matches(':popover-open')) layer.showPopover();
  }

  function draw(): void {
    nextFrame = 0;
    const { state } = handle;
    stayOnPage();
    // Read before drawing, so that a warning that falls due meanwhile is not missed.
    const untilWarning = untilNextWarning(state);
    frame.update(state);
    announcer.update(state);
    observeButtons(root);
    const wait = frame.open && countsDown(state) ? 1000 : untilWarning;
    if (wait !== undefined && isVisible()) nextTick = setTimeout(requestDraw, wait);
  }

  function refresh(): void {
    showInTitle(isVisible() ? 0 : waitingCount(handle.state) + handle.state.proposals.length);
    requestDraw();
  }

  const observe = (): void => observeButtons(root);
  for (const type of ['scroll', 'pointermove', 'focusin']) root.addEventListener(type, observe, true);
  // What the operator opens, types or chooses changes what is drawn, with no new state.
  for (const type of ['click', 'input', 'toggle', 'close']) root.addEventListener(type, requestDraw, true);
  makeMovable(layer, frame.header, observe);
  window.addEventListener('resize', observe, { signal });
  document.addEventListener('visibilitychange', observe, { signal });
  document.addEventListener('visibilitychange', refresh, { signal });
  // The page's own shortcuts must not swallow the keys that work the widget.
  for (const type of ['keydown', 'keypress', 'paste'])
    root.addEventListener(type, (event) => event.stopPropagation());

  draw();
  refresh();
  const unsubscribe = handle.on('state', refresh);
  signal.addEventListener('abort', () => {
    unsubscribe();
    removals.disconnect();
    cancelAnimationFrame(nextFrame);
    clearTimeout(nextTick);
    showInTitle(0);
    host.remove();
  });
}

function isVisible(): boolean {
  return document.visibilityState === 'visible';
}

function countsDown(state: State): boolean {
  const expiring = [...state.pendingRequests, ...state.pendingConfirms, ...state.proposals];
  return (state.session?.endsAt ?? 0) > steadyNow() || expiring.some((item) => item.expiresAt > steadyNow());
}
