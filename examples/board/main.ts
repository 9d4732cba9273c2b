import { Board } from './board';
import { Camera, type View } from './camera';
import { addControls } from './controls';
import { element } from './dom';
import { boxOf } from './geometry';
import { showGuide, showProgress } from './guide';
import { findRelay, loadAdapter } from './host';
import { showOutline } from './outline';
import { showBoard } from './stage';
import { Saved } from './storage';
import { boardTools } from './tools';
import { register } from './webmcp';

const canvas = element('#board', HTMLCanvasElement);
const board = new Board();
const camera = new Camera(element('#screen', HTMLElement));

showBoard(canvas, board, camera);
showOutline(board);
showGuide(board);
addControls(canvas, board, camera);

const savedView = new Saved<View>('tabwire-board-view:1');
camera.jumpTo(savedView.read() ?? camera.viewOf(board.figures));
camera.addEventListener('change', () => savedView.write(camera.view));

document.addEventListener('tabwire:layout', ({ detail }) => camera.avoid(boxOf(detail)));

const { attach } = await loadAdapter();
await register(boardTools(board, camera));
attach({ relay: await findRelay(), account: false }).on('state', showProgress);
