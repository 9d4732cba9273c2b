import { registerMapTools } from '../../adapter/src/map/index';
import { element } from '../board/dom';
import { findRelay, loadAdapter } from '../board/host';
import { Saved } from '../board/storage';
import { Atlas, type Scene } from './atlas';
import { showCard } from './card';
import { addControls } from './controls';
import { mapDriver } from './driver';
import { showAtlas } from './stage';
import { showClock, showLayers } from './toolbar';

const canvas = element('#map', HTMLCanvasElement);
const saved = new Saved<Scene>('tabwire-map:1');
const atlas = new Atlas(canvas, saved.read());
atlas.addEventListener('change', () => saved.write(atlas.scene));

const capture = showAtlas(canvas, atlas);
showCard(atlas);
showLayers(atlas.layers);
showClock(atlas.clock);
addControls(canvas, atlas);

const { attach } = await loadAdapter();
const tabwire = attach({
  relay: await findRelay(),
  account: false,
  policy: { invites: 'all', proposals: 'all' },
});
// An insecure page has no WebMCP, and is still a map.
if ('modelContext' in document) {
  const { changed } = registerMapTools(mapDriver(atlas, capture), {
    publishState: (state) => tabwire.publishState(state),
  });
  atlas.addEventListener('change', changed);
}
