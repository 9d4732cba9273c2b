import type { Handle } from '@tabwire/adapter';
import type { ReactNode } from 'react';
import { useOutletContext } from 'react-router';

export function AssistantsPage({ tenantUrl }: { readonly tenantUrl: string }): ReactNode {
  const tabwire = useOutletContext<Handle | undefined>();
  return (
    <>
      <title>Assistants · Invoices</title>
      <div className="heading">
        <h1>Assistants</h1>
        <button className="primary" onClick={() => tabwire?.show()}>
          Connect an assistant
        </button>
      </div>
      <div className="card">
        <ol>
          <li>
            Add <code>{tenantUrl}/mcp</code> to your assistant, and sign in as you do here.
          </li>
          <li>Keep a tab of Invoices open, and ask: “Show my overdue invoices.”</li>
          <li>
            Click <b>Always allow on this site</b>. You are still asked before anything is deleted.
          </li>
        </ol>
      </div>
      <p>
        <a href={`${tenantUrl}/account`}>See your connected assistants</a>, what they have done, and
        disconnect them.
      </p>
    </>
  );
}
