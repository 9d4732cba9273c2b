import { type ReactNode, useState } from 'react';
import { useLoaderData, useNavigate, useRevalidator } from 'react-router';
import type { Invoice } from '../../common/types';
import { api } from '../api';
import { Dialog } from '../components/Dialog';
import { Form } from '../components/Form';
import { date, money } from '../format';
import { useTool } from '../tabwire/useTool';

export function InvoicePage(): ReactNode {
  const invoice = useLoaderData<Invoice>();
  const { revalidate } = useRevalidator();
  const navigate = useNavigate();
  const [isDeleting, setIsDeleting] = useState(false);

  async function markPaid({ number }: { number: number }): Promise<Invoice> {
    const paid = await api.markPaid(number);
    await revalidate();
    return paid;
  }

  async function remove({ number }: { number: number }): Promise<object> {
    const outcome = await api.deleteInvoice(number);
    await navigate('/invoices', { replace: true });
    return outcome;
  }

  // The caller names the invoice, so a call that was meant for another one is refused.
  const inputSchema = {
    type: 'object',
    properties: { number: { title: 'Invoice', type: 'integer', enum: [invoice.number] } },
    required: ['number'],
    additionalProperties: false,
  };
  useTool({
    name: 'mark_paid',
    title: 'Mark the invoice as paid',
    description: 'Records that the invoice on this page has been paid.',
    inputSchema,
    execute: markPaid,
  });
  useTool({
    name: 'delete_invoice',
    title: 'Delete the invoice',
    description: 'Deletes the invoice on this page, for good.',
    inputSchema,
    annotations: { consequentialHint: true },
    execute: remove,
  });

  return (
    <>
      <title>{`Invoice ${invoice.number} · Invoices`}</title>
      <div className="heading">
        <h1>Invoice {invoice.number}</h1>
        <button onClick={() => setIsDeleting(true)}>Delete</button>
        {invoice.status !== 'paid' && <Form action="Mark as paid" onSubmit={() => markPaid(invoice)} />}
      </div>
      <dl className="card">
        <dt>Customer</dt>
        <dd>{invoice.customer}</dd>
        <dt>Subject</dt>
        <dd>{invoice.subject}</dd>
        <dt>Amount</dt>
        <dd>{money(invoice.amountCents)}</dd>
        <dt>Due</dt>
        <dd>{date(invoice.due)}</dd>
        <dt>Status</dt>
        <dd>
          <span className={`status ${invoice.status}`}>{invoice.status}</span>
        </dd>
      </dl>
      {isDeleting && (
        <Dialog title={`Delete invoice ${invoice.number}?`} onClose={() => setIsDeleting(false)}>
          <Form
            action="Delete it"
            isDangerous
            onSubmit={() => remove(invoice)}
            onCancel={() => setIsDeleting(false)}
          >
            <p>This cannot be undone.</p>
          </Form>
        </Dialog>
      )}
    </>
  );
}
