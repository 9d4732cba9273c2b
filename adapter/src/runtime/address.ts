// What callers may know of a URL. A query or a fragment may hold a secret, but some routers keep their path in the fragment.

/** `#/cart` or `#!/cart`. It ends before parameters, since routers turn `#access_token=…` into `#/access_token=…`. */
const ROUTE = /^#!?(\/[^/?#&;=]*(?=$|[/?#&;]))+/;

/** The origin, the path, and any route in the fragment. */
export function publicAddress(url: string): string {
  const { origin, pathname, hash } = new URL(url);
  return origin + pathname + (ROUTE.exec(hash)?.[0] ?? '');
}
