import { type ReactNode, useState } from 'react';
import { Link, useLoaderData, useRevalidator, useSearchParams } from 'react-router';
import { type Invoice, type NewInvoice, STATUSES } from '../../common/types';
import { api } from '../api';
import { NewInvoiceDialog } from '../components/NewInvoiceDialog';
import { date, money } from '../format';
import { useTool } from '../tabwire/useTool';

export function InvoicesPage(): ReactNode {
  const invoices = useLoaderData<Invoice[]>();
  const { revalidate } = useRevalidator();
  const [query] = useSearchParams();
  const [isCreating, setIsCreating] = useState(false);
  const filter = STATUSES.find((status) => status === query.get('status'));
  const having = (status?: string): Invoice[] => invoices.filter((it) => !status || it.status === status);

  async function create(fields: NewInvoice): Promise<Invoice> {
    const invoice = await api.createInvoice(fields);
    await revalidate();
    return invoice;
  }

  useTool({
    name: 'create_invoice',
    title: 'Create an invoice',
    description: 'Adds an invoice, and returns it with its number.',
    inputSchema: {
      type: 'object',
      properties: {
        customer: { title: 'Customer', type: 'string' },
        subject: { title: 'Subject', type: 'string', description: 'What it is for, in a few words.' },
        amountCents: { title: 'Amount in euro cents', type: 'integer', minimum: 1 },
        due: { title: 'Due', type: 'string', format: 'date', description: 'Like 2027-01-31.' },
      },
      required: ['customer', 'subject', 'amountCents', 'due'],
      additionalProperties: false,
    },
    execute: create,
  });

  return (
    <>
      <title>Invoices</title>
      <div className="heading">
        <h1>Invoices</h1>
        <button className="primary" onClick={() => setIsCreating(true)}>
          New invoice
        </button>
      </div>
      <nav className="filters" aria-label="Status">
        {[undefined, ...STATUSES].map((status) => (
          <Link
            key={status ?? 'all'}
            to={status ? `?status=${status}` : '.'}
            aria-current={status === filter}
          >
            <span>{status ?? 'all'}</span>
            <b>{money(having(status).reduce((sum, it) => sum + it.amountCents, 0))}</b>
          </Link>
        ))}
      </nav>
      <InvoiceTable invoices={having(filter)} />
      {isCreating && <NewInvoiceDialog onCreate={create} onClose={() => setIsCreating(false)} />}
    </>
  );
}

function InvoiceTable({ invoices }: { readonly invoices: readonly Invoice[] }): ReactNode {
  if (invoices.length === 0) return <p className="card">There are no such invoices.</p>;
  return (
    <table>
      <thead>
        <tr>
          <th>Number</th>
          <th>Customer</th>
          <th className="wide-only">Due</th>
          <th>Status</th>
          <th>Amount</th>
        </tr>
      </thead>
      <tbody>
        {invoices.toReversed().map(({ number, customer, subject, due, status, amountCents }) => (
          <tr key={number}>
            <td>
              <Link to={`/invoices/${number}`}>{number}</Link>
            </td>
            <td>
              {customer} <small className="wide-only">{subject}</small>
            </td>
            <td className="wide-only">{date(due)}</td>
            <td>
              <span className={`status ${status}`}>{status}</span>
            </td>
            <td>{money(amountCents)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
