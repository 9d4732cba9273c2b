import {
  registerWebMcpTools,
  resolveDocumentModelContext,
  type ToolDescriptor,
} from '../../adapter/src/webmcp/register.js';
import { findRelay, loadAdapter } from '../board/host.js';
import { Saved } from '../board/storage.js';
import { Cart, type Quantities } from './cart.js';
import { price } from './teas.js';
import { fill, showShop } from './view.js';

/** What the server offers on each surface. build.mjs asks it. */
declare const TOOLS: { webmcp: ToolDescriptor[]; mcp: ToolDescriptor[] };

const saved = new Saved<Quantities>('tabwire-shop:1');
const cart = new Cart(saved.read());
cart.addEventListener('change', () => saved.write(cart.quantities));
showShop(cart);

const { attach } = await loadAdapter();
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

attach({
  relay: await findRelay(),
  account: false,
  modelContext: mcpContext,
  ui: { describe: ({ tool }) => (tool === 'place_order' ? `The total is ${price(cart.cents)}.` : undefined) },
});
