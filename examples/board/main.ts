import { Board } from './board';
import { Camera } from './camera';
import { addControls } from './controls';
import { element } from './dom';
import { showGuide, showProblem } from './guide';
import { adapterFile, findRelay } from './host';
import { showOutline } from './outline';
import { showBoard } from './stage';
import { boardTools } from './tools';
import { register } from './webmcp';

/** All that a WebMCP page needs for Tabwire is this one script tag. */
function addTabwire(relay: string): void {
  const script = document.createElement('script');
  script.src = adapterFile('tabwire.js');
  script.dataset.relay = relay;
  script.dataset.noAccount = '';
  // The tools work without a relay, so they are registered before the adapter can see their hints.
  const routine = tools.filter(
    ({ annotations }) => !annotations.readOnlyHint && !annotations.consequentialHint,
  );
  script.dataset.routineTools = routine.map(({ name }) => name).join();
  script.addEventListener('error', () =>
    showProblem('The adapter did not load. Start the relay, then reload.'),
  );
  document.body.append(script);
}

const canvas = element('#board', HTMLCanvasElement);
const board = new Board();
const camera = new Camera(element('#clear-area', HTMLElement));
const tools = boardTools(board, camera);

showBoard(canvas, board, camera);
showOutline(board);
showGuide(board);
addControls(canvas, board, camera);
camera.jumpTo(camera.viewOf(board.figures));

void register(tools).then(findRelay).then(addTabwire);
