// The tab checks a call's arguments, and refuses nothing that the page would take.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { useSite } from '../support/scene.mjs';

const TEXT = { type: 'string' };
const NUMBER = { type: 'number' };
const REMOTE = { $ref: 'https://schemas.invalid/other.json' };
const shape = (kind, more) => ({ properties: { kind: { const: kind }, ...more }, required: ['kind'] });

/** The schema of the argument `a`, values that it takes, and one that it refuses, with the words for that. */
const CASES = [
  [{ ...TEXT, format: 'date-time' }, ['tomorrow'], 1, '`a`', 'must be of type string'],
  [{ pattern: '^\\d{3}\\-\\w+\\_$' }, ['123-a_'], '12', '`a`', 'must match the pattern ^\\d{3}'],
  [{ pattern: '^\\p{L}+$' }, ['Zürich'], '1'],
  [{ pattern: '^(?!admin)(\\w)\\1' }, ['aa'], 'ab'],
  [{ ...TEXT, pattern: '(?i)^[a-z]+$', maxLength: 3 }, ['AB1'], 'long', 'at most 3 characters'],
  [{ minimum: 0, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: false }, [5], 0, 'more than 0'],
  [{ ...TEXT, enum: ['x'], nullable: true }, [null, 'x'], 'y', 'must be one of "x"'],
  [{ ...TEXT, default: null }, [null], 1],
  [{ type: 'STRING', required: true }, ['x'], 1],
  [{ type: 'float', minimum: '5', maximum: 9 }, [1.5], 10, 'at most 9'],
  [{ multipleOf: 0.01 }, [19.99, 0.07, 0.1 + 0.2, 1.1 * 3], 0.005, 'multiple of 0.01'],
  [{ properties: { n: { default: 1 } }, required: ['n', 'id'] }, [{ id: 1 }], {}, '`a.id`', 'is required'],
  [{ properties: { 'x/y': {} }, additionalProperties: false }, [{ 'x/y': 1 }], { 'é~': 1 }, '`a.é~`'],
  [{ items: [TEXT, NUMBER], additionalItems: false }, [['x', 1]], ['x', 'y'], '`a.1`'],
  [{ items: { $ref: '#/$defs/point' } }, [[{ x: 1 }]], [{ x: 1 }, { x: '' }], '`a.1.x`'],
  [{ properties: { far: REMOTE, lost: { $ref: '#/nowhere' }, n: NUMBER } }, [{ far: 1, lost: 1 }], { n: '' }],
  [{ ...NUMBER, not: REMOTE, oneOf: [REMOTE, NUMBER], if: REMOTE, then: false }, [1], ''],
  [{ ...NUMBER, $ref: '#/properties/a' }, [1], ''],
  [
    { patternProperties: { '^x\\-': NUMBER }, additionalProperties: false, maxProperties: 1 },
    [{ 'x-y': 1 }],
    { a: 1, b: 2 },
  ],
  [
    { anyOf: [shape('dot'), shape('box', { width: NUMBER })] },
    [{ kind: 'dot' }],
    { kind: 'box', width: '' },
    '`a.width`',
  ],
  [{ uniqueItems: true }, [[1, 2], Array.from({ length: 50_000 }, (_, n) => ({ n }))], [{ n: 1 }, { n: 1 }]],
];

describe('arguments', () => {
  const scene = useSite();

  function open(schemas, policy, body) {
    const values = { options: { relay: scene.relay.page, ui: false, policy }, schemas };
    const script = async () => {
      window.runs = 0;
      for (const [name, inputSchema] of Object.entries(window.values.schemas))
        await window.tool(name, () => ++window.runs, { inputSchema });
      document.onsubmit = (event) => (event.preventDefault(), event.respondWith(Promise.resolve('sent')));
      window.handle = window.attach(window.values.options);
    };
    return scene.drive(scene.site.page('/', { values, script, body }));
  }

  it('pass in every spelling of a schema, and a mismatch names its field', async () => {
    const $defs = { point: { properties: { x: NUMBER } } };
    const { tab, call } = await open(
      Object.fromEntries(CASES.map(([a], n) => [`tool_${n}`, { properties: { a }, $defs }])),
    );
    for (const [n, [schema, valid, invalid, ...words]] of CASES.entries()) {
      const about = JSON.stringify(schema);
      for (const a of valid) assert.equal((await call(`tool_${n}`, { a })).outcome, 'ok', about);
      const { outcome, text } = await call(`tool_${n}`, { a: invalid });
      assert.equal(outcome, 'invalid_arguments', about);
      for (const part of words) assert.ok(text.includes(part), text);
    }
    assert.equal(await tab.page.evaluate(() => window.runs), CASES.flatMap(([, valid]) => valid).length);
    assert.match(tab.warnings.join(), /"tool_15", \$ref "#\/nowhere" cannot be checked/);
  });

  it('are checked before a prompt and before a proposal', async () => {
    const policy = { consequentialTools: ['wipe'], proposals: 'members' };
    const { tab, call } = await open({ wipe: { required: ['id'] } }, policy);
    assert.equal((await call('wipe')).outcome, 'invalid_arguments');
    await tab.act('setRole', 'driver', 'observer');
    await tab.when('the role', ({ roster }) => roster[0].role === 'observer');
    assert.equal((await call('wipe')).outcome, 'invalid_arguments');
    const { pendingConfirms, proposals } = await tab.state();
    assert.deepEqual([pendingConfirms, proposals], [[], []]);
  });

  it('of a form are held to no more than the browser demands', async () => {
    const body = `<form toolname="order" tooldescription="d" toolautosubmit><input name="who" value="one" required>
      <input name="price" type="number" step="0.1" value="0.05"><select name="size"><option>1<option>2</select></form>`;
    const { call } = await open({}, {}, body);
    for (const input of [{}, { who: 5, price: '0.15', size: 2 }])
      assert.equal((await call('order', input)).body, 'sent');
    assert.match((await call('order', { size: '3' })).text, /^invalid_arguments: [^]*`size`/);
    assert.match((await call('order', { colour: 'red' })).text, /^invalid_arguments: [^]*`colour`/);
  });

  it('need no code for it where the policy turns it off, or the schema takes anything', async () => {
    const off = await open({ save: { required: ['id'] } }, { checkArguments: false });
    const free = await open({ save: { type: 'object', properties: {} } });
    for (const { call } of [off, free]) assert.equal((await call('save')).outcome, 'ok');
    assert.deepEqual(
      scene.site.requested.filter((path) => path.includes('schema')),
      [],
    );
  });

  it('never go unchecked to a handler if that code does not load', async (t) => {
    await scene.context.route(/runtime-schema/, (route) => route.abort());
    t.after(() => scene.context.unrouteAll());
    const { tab, call } = await open({ save: { required: ['id'] } });
    const { outcome, body } = await call('save', { id: 1 });
    assert.deepEqual([outcome, await tab.page.evaluate(() => window.runs)], ['tool_error', 0]);
    assert.match(body, /did not run.*checks arguments has not loaded/);
  });
});
