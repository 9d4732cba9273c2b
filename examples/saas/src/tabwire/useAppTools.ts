import { useNavigate } from 'react-router';
import { type Status, STATUSES } from '../../common/types';
import { api } from '../api';
import { useTool } from './useTool';

const FILTER = {
  type: 'object',
  properties: {
    status: { title: 'Status', type: 'string', enum: STATUSES, description: 'Leave out for all.' },
  },
  additionalProperties: false,
};

/** The tools that every page has. Those of one page are in its own component. */
export function useAppTools(): void {
  const navigate = useNavigate();

  useTool({
    name: 'list_invoices',
    title: 'List invoices',
    description: "Returns the user's invoices. An open one is unpaid and not yet due.",
    inputSchema: FILTER,
    annotations: { readOnlyHint: true },
    async execute({ status }: { status?: Status }) {
      return { invoices: (await api.listInvoices()).filter((it) => !status || it.status === status) };
    },
  });

  useTool({
    name: 'open_invoices',
    title: 'Open the list of invoices',
    description: 'Takes the tab to the list of invoices, where create_invoice is.',
    inputSchema: FILTER,
    async execute({ status }: { status?: Status }) {
      await navigate({ pathname: '/invoices', search: status && `?status=${status}` });
      return { showing: status ?? 'all' };
    },
  });

  useTool({
    name: 'open_invoice',
    title: 'Open an invoice',
    description: 'Takes the tab to one invoice, where mark_paid and delete_invoice are, and returns it.',
    inputSchema: {
      type: 'object',
      properties: { number: { title: 'Invoice', type: 'integer' } },
      required: ['number'],
      additionalProperties: false,
    },
    async execute({ number }: { number: number }) {
      const invoice = await api.getInvoice(number);
      await navigate(`/invoices/${invoice.number}`);
      return invoice;
    },
  });
}
