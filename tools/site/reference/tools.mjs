// The relay's tools, from the list that it serves.

import { read } from '../manual.mjs';

/**
 * @typedef {{type: string, description: string, minimum?: number, maximum?: number, maxLength?: number, default?: number}} Argument
 * @typedef {{properties: Record<string, Argument>, required?: string[]}} Schema
 * @typedef {{name: string, description: string, inputSchema: Schema}} Tool
 */

/** @param {number} number */
const figure = (number) => number.toLocaleString('en');

/** @param {Argument} argument */
function typeOf({ type, minimum, maximum, maxLength }) {
  const from = minimum === undefined ? '' : ` from ${figure(minimum)}`;
  const to = maximum === undefined ? '' : ` to ${figure(maximum)}`;
  return type + from + to + (maxLength === undefined ? '' : ` of up to ${figure(maxLength)} characters`);
}

/** @param {Schema} schema */
function argumentTable({ properties, required = [] }) {
  const rows = Object.entries(properties).map(([name, argument]) => {
    const unset = argument.default === undefined ? 'optional' : `${figure(argument.default)} by default`;
    return `| \`${name}\` | ${typeOf(argument)}, ${required.includes(name) ? 'required' : unset} | ${argument.description} |`;
  });
  return rows.length > 0
    ? ['| Argument | Type | Meaning |', '|---|---|---|', ...rows].join('\n')
    : 'It takes no arguments.';
}

export function describeTools() {
  /** @type {Tool[]} */
  const tools = JSON.parse(read('gateway-mcp/src/tools/tools.json'));
  return tools.flatMap(({ name, description, inputSchema }) => [
    `### ${name}`,
    description,
    argumentTable(inputSchema),
  ]);
}
