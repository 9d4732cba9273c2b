// A React app whose tools come and go with its components and routes. `window.values.router` picks the kind of router.

import { lazy, startTransition, Suspense, useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import * as router from 'react-router';

function Tool({ name, execute = () => name }) {
  useEffect(() => {
    const registration = new AbortController();
    document.modelContext.registerTool({ name, description: name, execute }, registration).catch(() => {});
    return () => registration.abort();
  });
  return <p>{name}</p>;
}

/** Takes so long that React renders a transition in several tasks. */
function Slow() {
  for (const end = performance.now() + 6; performance.now() < end;);
  return null;
}

function Signup() {
  const [values, setValues] = useState({ who: '', size: 's', gift: false, side: 'l' });
  const bind = (name, read = 'value') => ({
    name,
    onChange: ({ target }) => setValues({ ...values, [name]: target[read] }),
  });
  const onSubmit = (event) => {
    event.preventDefault();
    event.nativeEvent.respondWith(Promise.resolve(values));
  };
  return (
    <form toolname="signup" tooldescription="Signs up." toolautosubmit="" onSubmit={onSubmit}>
      <input {...bind('who')} value={values.who} />
      <select {...bind('size')} value={values.size}>
        <option>s</option>
        <option>m</option>
      </select>
      <input type="checkbox" {...bind('gift', 'checked')} checked={values.gift} />
      {['l', 'r'].map((side) => (
        <input key={side} type="radio" {...bind('side')} value={side} checked={values.side === side} />
      ))}
    </form>
  );
}

function Layout() {
  const [dialog, setDialog] = useState();
  const navigate = router.useNavigate();
  return (
    <>
      <Tool name="go" execute={({ to }) => void navigate(to)} />
      <Tool name="open" execute={({ name }) => setDialog(name)} />
      <Tool name="open_slowly" execute={({ name }) => startTransition(() => setDialog(name))} />
      {dialog === 'slow' && [1, 2, 3, 4].map((key) => <Slow key={key} />)}
      {dialog === 'signup' ? <Signup /> : dialog && <Tool name={dialog} />}
      <Suspense fallback="Loading">
        <router.Outlet />
      </Suspense>
    </>
  );
}

const Reports = () => <Tool name="reports" />;
/** As with a chunk of code, nothing tells the adapter that it is loading. */
const load = () => import(`${location.origin}/chunk.js`);
const LazyReports = lazy(() => load().then(() => ({ default: Reports })));
const isData = window.values.router === 'data';
const children = [
  { index: true, element: <Tool name="home" /> },
  { path: 'cart', element: <Tool name="cart" /> },
  isData
    ? { path: 'reports', lazy: () => load().then(() => ({ Component: Reports })) }
    : { path: 'reports', element: <LazyReports /> },
];
const routes = [{ path: '/', element: <Layout />, children }];
const Routes = () => router.useRoutes(routes);

createRoot(document.querySelector('main')).render(
  isData ? (
    <router.RouterProvider router={router.createBrowserRouter(routes)} />
  ) : (
    <router.BrowserRouter>
      <Routes />
    </router.BrowserRouter>
  ),
);
