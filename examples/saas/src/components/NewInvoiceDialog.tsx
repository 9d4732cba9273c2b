import type { ReactNode } from 'react';
import type { NewInvoice } from '../../common/types';
import { Dialog } from './Dialog';
import { Form } from './Form';

interface Props {
  readonly onCreate: (invoice: NewInvoice) => Promise<unknown>;
  readonly onClose: () => void;
}

export function NewInvoiceDialog({ onCreate, onClose }: Props): ReactNode {
  return (
    <Dialog title="New invoice" onClose={onClose}>
      <Form
        action="Create"
        onCancel={onClose}
        onSubmit={async ({ customer = '', subject = '', euros, due = '' }) => {
          await onCreate({ customer, subject, amountCents: Math.round(Number(euros) * 100), due });
          onClose();
        }}
      >
        <label>
          Customer <input name="customer" maxLength={100} required />
        </label>
        <label>
          Subject <input name="subject" maxLength={200} required />
        </label>
        <label>
          Amount in euros <input name="euros" type="number" min="0.01" step="0.01" required />
        </label>
        <label>
          Due <input name="due" type="date" required />
        </label>
      </Form>
    </Dialog>
  );
}
