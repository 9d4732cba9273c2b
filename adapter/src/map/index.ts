// `@tabwire/adapter/map`. It needs only a WebMCP runtime, and imports nothing of the adapter.

import { handlersFor, stateOf } from './handlers.js';
import { type Group, MAP_PROFILE, type ToolName } from './profile.js';
import { Publisher } from './publisher.js';
import { check } from './schema.js';
import type { MapDriver, MapOptions, MapTools } from './types.js';

export { MAP_PROFILE };
export type * from './types.js';

interface ModelContext {
  registerTool(tool: object, options: { signal?: AbortSignal }): Promise<void>;
}

const METHODS: Record<Group, readonly (keyof MapDriver)[]> = {
  view: ['getView', 'setView'],
  capture: ['capture'],
  clock: ['getClock', 'setClock'],
  layers: ['listLayers', 'setLayer'],
  features: ['listFeatures'],
  walkthroughs: ['listWalkthroughs', 'currentStop', 'goToStop'],
  observations: ['listObservations', 'currentObservation', 'viewFromObservation'],
};

/**
 * Registers the tools of each group that `driver` has, and publishes the map's state.
 *
 * @throws {TypeError} If the view pair or part of a group is missing, or there is no WebMCP runtime.
 */
export function registerMapTools(driver: MapDriver, options: MapOptions = {}): MapTools {
  const { publishState, signal } = options;
  const names = (Object.keys(MAP_PROFILE.tools) as ToolName[]).filter((name) =>
    hasGroup(driver, MAP_PROFILE.tools[name].group),
  );
  const context = options.modelContext ?? (document as { modelContext?: object }).modelContext;
  if (!context)
    throw new TypeError(
      'Tabwire: there is no document.modelContext. Load the adapter first, on a secure page.',
    );

  const handlers = handlersFor(driver);
  const publisher = new Publisher(
    () => stateOf(driver),
    (state) => signal?.aborted || publishState?.(state),
  );
  const changed = (): void => publisher.changed();

  function toTool(name: ToolName): object {
    const { title, description, annotations, inputSchema, outputSchema } = MAP_PROFILE.tools[name];
    async function execute(input: unknown = {}): Promise<object> {
      try {
        const run = async (): Promise<object> => handlers[name](check(input, inputSchema) as never);
        return await (annotations.readOnlyHint ? run() : publisher.after(run));
      } catch (error) {
        // Returned, because native WebMCP loses the message of a thrown error.
        const text = error instanceof Error ? error.message : String(error);
        return { isError: true, content: [{ type: 'text', text }] };
      }
    }
    return { name, title, description, annotations, inputSchema, outputSchema, execute };
  }

  changed();
  const registrations = names.map((name) => (context as ModelContext).registerTool(toTool(name), { signal }));
  return { ready: Promise.all(registrations).then(() => undefined), changed };
}

function hasGroup(driver: MapDriver, group: Group): boolean {
  const missing = METHODS[group].filter((method) => typeof driver[method] !== 'function');
  if (missing.length === 0) return true;
  if (missing.length === METHODS[group].length && group !== 'view') return false;
  throw new TypeError(`Tabwire: the map driver's ${group} group lacks ${missing.join(' and ')}.`);
}
