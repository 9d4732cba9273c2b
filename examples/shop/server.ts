// The shop's MCP server. With its SDK it is far larger than the page, so it loads on the first call.

import { type CallToolResult, McpServer, type ServerContext } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { type Exposed, exposeServer, type ModelContext } from '../../adapter/src/webmcp/index.js';
import type { Cart } from './cart.js';
import { searchTeas, type Tea, TEAS } from './teas.js';

const answer = (value: Record<string, unknown>): CallToolResult => ({
  content: [{ type: 'text', text: JSON.stringify(value) }],
  structuredContent: value,
});
const refuse = (text: string): CallToolResult => ({ isError: true, content: [{ type: 'text', text }] });
const callerOf = (context: ServerContext): string => String(context.http?.authInfo?.extra?.name);

export function openShop(cart: Cart, modelContext: ModelContext): Promise<Exposed> {
  const server = new McpServer({ name: 'tea-shop', version: '1.0.0' });
  const contents = (): CallToolResult =>
    answer({ lines: cart.lines.map(({ tea, quantity }) => ({ id: tea.id, quantity })), cents: cart.cents });

  function changeCart(id: string, change: (tea: Tea) => string | undefined): CallToolResult {
    const tea = TEAS.find((it) => it.id === id);
    const problem = tea ? change(tea) : `There is no tea ${id}. search_teas gives the ids.`;
    return problem ? refuse(problem) : contents();
  }

  // The schemas are strict, so that a misspelt argument is an error and not a default.
  server.registerTool(
    'search_teas',
    {
      title: 'Search the teas',
      description: 'Lists the teas that best match the words of the query, or all. Prices are in euro cents.',
      inputSchema: z.strictObject({ query: z.string().default('') }),
      annotations: { readOnlyHint: true },
    },
    ({ query }) => answer({ teas: searchTeas(query) }),
  );

  server.registerTool(
    'get_cart',
    {
      title: 'See the cart',
      description: 'Returns what is in the cart, and its total.',
      inputSchema: z.strictObject({}),
      annotations: { readOnlyHint: true },
    },
    contents,
  );

  server.registerTool(
    'add_to_cart',
    {
      title: 'Add to the cart',
      description: 'Adds a tea to the cart, by the id that search_teas gives.',
      inputSchema: z.strictObject({ id: z.string(), quantity: z.int().min(1).default(1) }),
    },
    ({ id, quantity }, context) => changeCart(id, (tea) => cart.add(tea, quantity, callerOf(context))),
  );

  server.registerTool(
    'remove_from_cart',
    {
      title: 'Remove from the cart',
      description: 'Takes a tea out of the cart: all of it, unless a quantity is given.',
      inputSchema: z.strictObject({ id: z.string(), quantity: z.int().min(1).optional() }),
    },
    ({ id, quantity }, context) => changeCart(id, (tea) => cart.remove(tea, quantity, callerOf(context))),
  );

  server.registerTool(
    'place_order',
    {
      title: 'Place the order',
      description: 'Orders what is in the cart.',
      inputSchema: z.strictObject({}),
      annotations: { destructiveHint: true },
      // Only through the relay, where the person at the tab is asked first.
      _meta: { availableWhen: { surface: ['mcp'] } },
    },
    (_, context) => {
      if (cart.lines.length === 0) return refuse('The cart is empty.');
      const ordered = contents();
      cart.order(callerOf(context));
      return ordered;
    },
  );

  return exposeServer(server, {
    modelContext,
    authContext: ({ surface, user }) => ({
      token: '',
      clientId: surface,
      scopes: [],
      extra: { name: user?.name ?? "The browser's agent" },
    }),
  });
}
