// What each tool does with checked arguments: everything that need not be the driver's work.

import { contains, enclose, overlaps } from './bounds.js';
import { encode } from './image.js';
import type { ToolName } from './profile.js';
import { PROFILE_ID } from './shapes.js';
import type { ClockChange, LayerChange, MapDriver, MapState, View, Viewpoint, Walkthrough } from './types.js';

interface StopQuery {
  readonly walkthroughId?: string;
  readonly index: number;
}

interface ObservationQuery {
  readonly walkthroughId?: string;
  readonly from?: string;
  readonly to?: string;
  readonly limit: number;
}

type Handler = (input: never) => object | Promise<object>;

const viewOf = (driver: MapDriver): View => ({ profile: PROFILE_ID, ...driver.getView() });

export function stateOf(driver: MapDriver): MapState {
  return {
    view: viewOf(driver),
    clock: driver.getClock?.() ?? null,
    walkthrough: driver.currentStop?.() ?? null,
    observationId: driver.currentObservation?.() ?? null,
  };
}

export function handlersFor(driver: MapDriver): Record<ToolName, Handler> {
  // A tool is registered only if its own group is complete. Other groups are reached through `driver`.
  const own = driver as Required<MapDriver>;

  function findWalkthrough(id = driver.currentStop?.()?.id): Walkthrough {
    const all = driver.listWalkthroughs?.() ?? [];
    return find(all, id ?? all[0]?.id, 'walkthroughId');
  }

  function describeStop({ walkthroughId, index }: StopQuery): { walkthroughId: string } {
    const { id, stops } = findWalkthrough(walkthroughId);
    const stop = stops[index];
    if (!stop) throw new RangeError(`index must be from 0 to ${stops.length - 1} in ${id}.`);
    const { title, text, view, time, observationId = null } = stop;
    const clock = time === undefined ? null : { time, playing: false };
    const details = { index, stopCount: stops.length, title, text, view, clock, observationId };
    return { walkthroughId: id, ...details };
  }

  function describeObservation(query: { id: string }): object {
    const { id, title, time, viewpoint, footprint, source, notes } = find(
      own.listObservations(),
      query.id,
      'id',
    );
    const onScreen = overlaps(driver.getView().bounds, enclose(footprint));
    return { id, title, time, viewpoint, footprint, source, notes, onScreen };
  }

  function describeLayers(): object {
    return {
      layers: own.listLayers().map((layer) => pick(layer, 'id', 'title', 'kind', 'visible', 'opacity')),
    };
  }

  return {
    get_view: () => viewOf(driver),

    async set_view(change: Partial<Viewpoint>) {
      requireAny(change, 'lon, lat, widthM, altitudeM, headingDeg or pitchDeg');
      if ('altitudeM' in change) {
        if ('widthM' in change) throw new TypeError('Give widthM or altitudeM, not both.');
        if (driver.getView().altitudeM === undefined)
          throw new TypeError('altitudeM is for globes. Give widthM.');
      }
      await driver.setView(change);
      return viewOf(driver);
    },

    async capture_view({ maxWidthPx, format }: { maxWidthPx: number; format: string }) {
      const image = encode(await own.capture(), maxWidthPx, format);
      const visibleLayers = driver.listLayers?.().flatMap(({ id, visible }) => (visible ? id : [])) ?? [];
      return { image, text: JSON.stringify({ view: viewOf(driver), visibleLayers }) };
    },

    get_clock: () => own.getClock(),

    async set_clock(change: ClockChange) {
      requireAny(change, 'time, rate or playing');
      const { start, end } = own.getClock();
      if (change.time && !isBetween(change.time, start, end)) {
        throw new RangeError(`time must be from ${start} to ${end}.`);
      }
      await own.setClock(change.time ? { ...change, time: new Date(change.time).toISOString() } : change);
      return own.getClock();
    },

    list_layers: describeLayers,

    async set_layer({ id, ...change }: { id: string } & LayerChange) {
      const layers = own.listLayers();
      const { kind, visible } = find(layers, id, 'id');
      requireAny(change, 'visible or opacity');
      if (kind === 'base' && visible && change.visible === false) {
        throw new TypeError('visible cannot be false for the base map in use. Show another base instead.');
      }
      const rivals = layers.filter((other) => other.kind === 'base' && other.visible && other.id !== id);
      await own.setLayer(id, change);
      if (kind === 'base' && change.visible) {
        for (const rival of rivals) await own.setLayer(rival.id, { visible: false });
      }
      return describeLayers();
    },

    features_in_view({ limit, kind }: { limit: number; kind?: string }) {
      const { bounds } = driver.getView();
      const found = own
        .listFeatures(bounds)
        .filter((feature) => contains(bounds, feature) && (kind === undefined || feature.kind === kind));
      const features = found
        .slice(0, limit)
        .map((feature) => pick(feature, 'id', 'name', 'kind', 'lon', 'lat'));
      return { features, total: found.length, truncated: found.length > limit };
    },

    list_walkthroughs: () => ({
      walkthroughs: own
        .listWalkthroughs()
        .map(({ id, title, summary, stops }) => ({ id, title, summary, stopCount: stops.length })),
      current: own.currentStop(),
    }),

    get_stop: describeStop,

    async go_to_stop(query: StopQuery) {
      const stop = describeStop(query);
      await driver.setClock?.({ playing: false });
      await own.goToStop({ id: stop.walkthroughId, stopIndex: query.index });
      return stop;
    },

    list_observations({ walkthroughId, from, to, limit }: ObservationQuery) {
      if (from && !isBetween(from, undefined, to)) throw new RangeError('from must not be later than to.');
      const stops = walkthroughId === undefined ? undefined : findWalkthrough(walkthroughId).stops;
      const found = own
        .listObservations()
        .filter(({ id }) => stops?.some((stop) => stop.observationId === id) ?? true)
        .filter(({ time }) => isBetween(time, from, to))
        .sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
      const observations = found
        .slice(0, limit)
        .map((observation) => pick(observation, 'id', 'title', 'time'));
      return { observations, total: found.length, truncated: found.length > limit };
    },

    get_observation: describeObservation,

    async view_from_observation({ id }: { id: string }) {
      find(own.listObservations(), id, 'id');
      await driver.setClock?.({ playing: false });
      await own.viewFromObservation(id);
      return describeObservation({ id });
    },
  };
}

const MAX_IDS_IN_ERROR = 20;

function find<T extends { id: string }>(all: readonly T[], id: string | undefined, field: string): T {
  const found = all.find((item) => item.id === id);
  if (found) return found;
  const ids = all.slice(0, MAX_IDS_IN_ERROR).map((item) => item.id);
  if (all.length > ids.length) ids.push(`and ${all.length - ids.length} more`);
  throw new RangeError(`Unknown ${field}. This map has: ${ids.join(', ') || 'none'}.`);
}

/** A driver's objects may carry more than a caller should get. */
function pick<T>(from: T, ...names: (keyof T)[]): object {
  return Object.fromEntries(names.map((name) => [name, from[name]]));
}

function requireAny(change: object, fields: string): void {
  if (Object.keys(change).length === 0) throw new TypeError(`Give ${fields}.`);
}

function isBetween(time: string, from = time, to = time): boolean {
  return Date.parse(from) <= Date.parse(time) && Date.parse(time) <= Date.parse(to);
}
