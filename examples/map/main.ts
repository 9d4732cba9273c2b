import { initializeWebMCPPolyfill } from '@mcp-b/webmcp-polyfill';
import type * as Adapter from '../../adapter/src/index';
import { registerMapTools } from '../../adapter/src/map/index';
import { element, setText } from '../board/dom';
import { adapterFile, findRelay } from '../board/host';
import { Atlas } from './atlas';
import { showCard } from './card';
import { addControls } from './controls';
import { mapDriver } from './driver';
import { showAtlas } from './stage';
import { showClock, showLayers } from './toolbar';

/** The module and not the script tag, because publishing state takes the handle. */
async function addTabwire(): Promise<Adapter.Handle> {
  const { attach } = (await import(adapterFile('index.js'))) as typeof Adapter;
  return attach({
    relay: await findRelay(),
    account: false,
    policy: { invites: 'all', proposals: 'all', imageTools: ['capture_view'] },
  });
}

const canvas = element('#map', HTMLCanvasElement);
const atlas = new Atlas(canvas);
const capture = showAtlas(canvas, atlas);
showCard(atlas);
showLayers(atlas.layers);
showClock(atlas.clock);
addControls(canvas, atlas);

initializeWebMCPPolyfill();
const tabwire = await addTabwire().catch(() => {
  setText(element('#problem', HTMLElement), 'The adapter did not load. Start the relay, then reload.');
  return undefined;
});
// An insecure page has no WebMCP, and is still a map.
if ('modelContext' in document) {
  const { changed } = registerMapTools(mapDriver(atlas, capture), {
    publishState: (state) => tabwire?.publishState(state),
  });
  atlas.addEventListener('change', changed);
}
