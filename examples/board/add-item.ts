import { type Board, MAX_ITEMS } from './board';
import type { Camera } from './camera';
import type { Box } from './geometry';
import { type Color, COLORS, type Draft, type Figure, SHAPES, TEXT_SIZES } from './item';
import { DEFAULT_SIZES, freeSpot, sizeFor } from './layout';
import { Refusal } from './refusal';
import { COORDINATE, ID, type Input } from './schema';
import { defineTool, type Tool } from './webmcp';

const LENGTH = { type: 'number', minimum: 40, maximum: 4000 } as const;

const DEFAULT_COLORS: Record<Figure['shape'], Color> = {
  note: 'yellow',
  rectangle: 'blue',
  ellipse: 'green',
  text: 'gray',
  frame: 'gray',
};

const sized = (shape: Figure['shape']): string =>
  `${shape} (${DEFAULT_SIZES[shape].width}x${DEFAULT_SIZES[shape].height})`;

const FIELDS = {
  label: {
    type: 'string',
    maxLength: 200,
    description: 'Plain text; a few words look best. It wraps, and \\n starts a line. May be "" on an arrow.',
  },
  shape: {
    type: 'string',
    enum: SHAPES,
    description:
      `${sized('note')}: a sticky note, the default. ${sized('rectangle')}: a step or part. ` +
      `${sized('ellipse')}: a start, goal or hub. text: a bare heading or caption. ` +
      `${sized('frame')}: an area behind other items that groups them; its label takes the top 50 units. ` +
      'arrow: a straight line between the items from and to.',
  },
  color: { type: 'string', enum: COLORS, description: 'Give related items the same color.' },
  x: { ...COORDINATE, description: "The item's centre; grows to the right. Give with y." },
  y: { ...COORDINATE, description: "The item's centre; grows downward. Give with x." },
  width: { ...LENGTH, description: "In place of the shape's default. For text, where its lines wrap." },
  height: { ...LENGTH, description: "In place of the shape's default. It grows if the label needs more." },
  textSize: { type: 'string', enum: TEXT_SIZES, description: 'Default medium. Use large for a title.' },
  from: { ...ID, description: 'Arrows only: the id of the item at the tail.' },
  to: { ...ID, description: 'Arrows only: the id of the item at the head.' },
} as const;

type Request = Input<typeof FIELDS, 'label'>;

function draftArrow({ label, color = 'gray', from, to }: Request, board: Board): Draft {
  if (from === undefined || to === undefined) throw new Refusal('An arrow needs from and to, two item ids.');
  if (from === to) throw new Refusal('An arrow needs two different items.');
  if ([from, to].some((id) => board.find(id).shape === 'arrow')) {
    throw new Refusal('An arrow cannot start or end at another arrow.');
  }
  return { shape: 'arrow', label, color, from, to };
}

function draftFigure(request: Request, shape: Figure['shape'], board: Board, visible: Box): Draft {
  const { label, color = DEFAULT_COLORS[shape], textSize = 'medium', x, y } = request;
  if (!label.trim()) throw new Refusal('label may be empty only on an arrow.');
  if ((x === undefined) !== (y === undefined)) throw new Refusal('Give both x and y, or neither.');
  const size = sizeFor({ shape, label, textSize }, request);
  const spot = x !== undefined && y !== undefined ? { x, y } : freeSpot(size, board.figures, visible);
  return { shape, label, color, textSize, ...spot, ...size };
}

export function addItem(board: Board, camera: Camera): Tool {
  return defineTool({
    name: 'add_item',
    title: 'Add an item',
    description:
      'Draw one item on the whiteboard, and get it back with its id and final size. With only a label, it is ' +
      'a sticky note in a free spot. For a diagram or plan, choose x and y yourself on an even grid around ' +
      '(0, 0): centres 280 apart across and 160 down leave room for arrows, and 190 by 130 suits rows of ' +
      'notes. About 1000 by 700 in all reads well. Start with a large text title, group with frames and a few ' +
      'colors, then join neighbours with arrows. The view follows new items. Items cannot be moved or edited ' +
      `later, so plan the layout first, and call list_items to see what is there. At most ${MAX_ITEMS} items.`,
    annotations: { readOnlyHint: false },
    fields: FIELDS,
    required: ['label'],
    run(request) {
      const joins = 'from' in request || 'to' in request;
      const { shape = joins ? 'arrow' : 'note' } = request;
      if (joins && shape !== 'arrow') throw new Refusal('from and to are only for the shape arrow.');
      const item = board.add(
        shape === 'arrow' ? draftArrow(request, board) : draftFigure(request, shape, board, camera.visible),
      );
      camera.reveal(board.anchors(item), board.figures);
      return item;
    },
  });
}
