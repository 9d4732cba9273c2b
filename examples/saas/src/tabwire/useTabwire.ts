import { attach, type DescribedCall, type Handle } from '@tabwire/adapter';
import { useEffect, useState } from 'react';
import { api } from '../api';
import { money } from '../format';

/** Says in the widget's prompt what is at stake, which an invoice's number does not. */
async function describe({ tool, arguments: input }: DescribedCall): Promise<string | undefined> {
  if (tool !== 'delete_invoice') return undefined;
  const { customer, amountCents } = await api.getInvoice(Number(input.number));
  return `The invoice to ${customer}, for ${money(amountCents)}, will be gone for good.`;
}

/** Connects the page to the relay. Use it once, in a component that is there while someone is signed in. */
export function useTabwire(tenantUrl: string): Handle | undefined {
  const [handle, setHandle] = useState<Handle>();
  useEffect(() => {
    const tabwire = attach({
      relay: `${tenantUrl.replace('http', 'ws')}/page`,
      pageToken: api.pageToken,
      follow: 'origin',
      ui: { name: 'Invoices', describe },
    });
    setHandle(tabwire);
    return () => void tabwire.close();
  }, [tenantUrl]);
  return handle;
}
