import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { createBrowserRouter, Navigate, replace, type RouteObject } from 'react-router';
import { RouterProvider } from 'react-router/dom';
import type { Session } from '../common/types';
import { api, session } from './api';
import { AssistantsPage } from './pages/AssistantsPage';
import { ErrorPage } from './pages/ErrorPage';
import { InvoicePage } from './pages/InvoicePage';
import { InvoicesPage } from './pages/InvoicesPage';
import { Layout } from './pages/Layout';
import { LoginPage } from './pages/LoginPage';

const signedOutRoutes: RouteObject[] = [
  { path: '/login', element: <LoginPage /> },
  {
    path: '*',
    element: (
      <Navigate replace to={`/login?next=${encodeURIComponent(location.pathname + location.search)}`} />
    ),
  },
];

function signedInRoutes(session: Session): RouteObject[] {
  const pages: RouteObject[] = [
    { path: '/invoices', loader: api.listInvoices, element: <InvoicesPage /> },
    {
      path: '/invoices/:number',
      loader: ({ params }) => api.getInvoice(params.number ?? ''),
      element: <InvoicePage />,
    },
    { path: '/assistants', element: <AssistantsPage tenantUrl={session.tenantUrl} /> },
    { path: '*', loader: () => replace('/invoices'), element: null },
  ];
  // The layout is outside the pages' errors, so a page that fails does not disconnect the assistant.
  const children = [
    { errorElement: <ErrorPage />, hydrateFallbackElement: <p>Loading…</p>, children: pages },
  ];
  return [{ element: <Layout session={session} />, children }];
}

const router = createBrowserRouter(session ? signedInRoutes(session) : signedOutRoutes);
createRoot(document.getElementById('app') as HTMLElement).render(
  <StrictMode>
    <RouterProvider router={router} />
  </StrictMode>,
);
