import type * as Adapter from '../../adapter/src/index.js';
import {
  registerWebMcpTools,
  resolveDocumentModelContext,
  type ToolDescriptor,
} from '../../adapter/src/webmcp/register.js';
import { adapterFile, findRelay } from '../board/host.js';
import { Cart } from './cart.js';
import { fill, showShop } from './view.js';

/** What the server offers on each surface. build.mjs asks it. */
declare const TOOLS: { webmcp: ToolDescriptor[]; mcp: ToolDescriptor[] };

const cart = new Cart();
showShop(cart);

const { mcpContext } = await registerWebMcpTools(
  resolveDocumentModelContext(),
  TOOLS.webmcp,
  async (modelContext) => {
    const { openShop } = await import('./server.js');
    const shop = await openShop(cart, modelContext);
    fill('server', 'The server has loaded.');
    return shop;
  },
  { mcpTools: TOOLS.mcp },
);

const { attach } = (await import(adapterFile('index.js'))) as typeof Adapter;
attach({ relay: await findRelay(), account: false, modelContext: mcpContext });
