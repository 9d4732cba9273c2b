import type { ReactNode } from 'react';
import { Link, useRouteError } from 'react-router';

export function ErrorPage(): ReactNode {
  const error = useRouteError();
  return (
    <>
      <h1>This page did not load</h1>
      <p>
        {error instanceof Error && error.message} <Link to="/invoices">See all invoices</Link>
      </p>
    </>
  );
}
