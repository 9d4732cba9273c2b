import { addItem } from './add-item';
import type { Board } from './board';
import { type Camera, MAX_ZOOM, MIN_ZOOM } from './camera';
import { overlaps } from './geometry';
import { Refusal } from './refusal';
import { COORDINATE, ID } from './schema';
import { defineTool, type Tool } from './webmcp';

function describeView(board: Board, camera: Camera): object {
  const visible = camera.visible;
  return {
    x: Math.round(visible.x),
    y: Math.round(visible.y),
    width: Math.round(visible.width),
    height: Math.round(visible.height),
    zoom: Number(camera.view.zoom.toPrecision(3)),
    visibleIds: board.items
      .filter((item) => board.anchors(item).some((figure) => overlaps(visible, figure)))
      .map((item) => item.id),
    highlightedId: board.highlighted,
    itemCount: board.items.length,
  };
}

export function boardTools(board: Board, camera: Camera): Tool[] {
  return [
    defineTool({
      name: 'get_view',
      title: 'Get the view',
      description:
        'See which part of the whiteboard the person is looking at: its centre (x, y), width and height in ' +
        'board units, the zoom, and the ids of the items in sight. x grows to the right and y downward.',
      annotations: { readOnlyHint: true },
      fields: {},
      run: () => describeView(board, camera),
    }),

    defineTool({
      name: 'list_items',
      title: 'List the items',
      description:
        'List everything on the whiteboard, oldest first. Each item has an id, shape, label and color, and ' +
        'either a centre (x, y) with a width and height or, for an arrow, the ids from and to.',
      // Anyone who has driven the board may have written a label.
      annotations: { readOnlyHint: true, untrustedContentHint: true },
      fields: {},
      run: () => ({ items: board.items }),
    }),

    addItem(board, camera),

    defineTool({
      name: 'move_view',
      title: 'Move the view',
      description:
        'Pan or zoom what the person sees, and get the new view back. Give fit: true to show the whole board, ' +
        'a good last step after drawing. Or give any of x, y and zoom; the rest stay as they are.',
      annotations: { readOnlyHint: false },
      fields: {
        x: { ...COORDINATE, description: 'The board x to centre on.' },
        y: { ...COORDINATE, description: 'The board y to centre on.' },
        zoom: {
          type: 'number',
          minimum: MIN_ZOOM,
          maximum: MAX_ZOOM,
          description: '1 is life size; 2 is closer.',
        },
        fit: { type: 'boolean', description: 'Show every item. Any x, y or zoom is applied after that.' },
      },
      run({ fit, ...changes }) {
        if (!fit && Object.keys(changes).length === 0) throw new Refusal('Give x, y, zoom or fit: true.');
        const focus = fit ? camera.focusOf(board.figures) : { ...camera.visible, zoom: camera.view.zoom };
        camera.glideTo(camera.centredOn({ ...focus, ...changes }));
        return describeView(board, camera);
      },
    }),

    defineTool({
      name: 'highlight_item',
      title: 'Highlight an item',
      description:
        'Point the person to one item: it glows, and comes into view. The glow stays until you highlight ' +
        'another item or the person touches the board.',
      annotations: { readOnlyHint: false },
      fields: { id: { ...ID, description: 'An id from add_item or list_items, such as "item-1".' } },
      required: ['id'],
      run({ id }) {
        camera.reveal(board.anchors(board.find(id)));
        board.highlight(id);
        return { highlightedId: id };
      },
    }),

    defineTool({
      name: 'clear_board',
      title: 'Clear the board',
      description:
        'Remove every item from the whiteboard and reset the view. This cannot be undone, so the person is ' +
        'asked to confirm it. Returns how many items were removed.',
      annotations: { readOnlyHint: false, consequentialHint: true },
      fields: {},
      run() {
        const removed = board.items.length;
        board.clear();
        camera.glideTo(camera.viewOf([]));
        return { removed };
      },
    }),
  ];
}
