// What the back end and the page both know.

export const STATUSES = ['open', 'overdue', 'paid'] as const;

export type Status = (typeof STATUSES)[number];

export interface NewInvoice {
  readonly customer: string;
  readonly subject: string;
  readonly amountCents: number;
  /** Like 2027-01-31. */
  readonly due: string;
}

export interface Invoice extends NewInvoice {
  readonly number: number;
  readonly status: Status;
}

export interface User {
  readonly id: string;
  readonly name: string;
}

export interface Session {
  readonly user: User;
  /** This app's URL at the Tabwire relay. */
  readonly tenantUrl: string;
}
