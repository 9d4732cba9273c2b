// Web storage, which a browser may block or find full.

type Area = 'localStorage' | 'sessionStorage';

const PREFIX = 'tabwire:v1:';

/** Undefined if there is no such value, or none can be read. */
export function load(area: Area, key: string): unknown {
  try {
    return (JSON.parse(window[area].getItem(PREFIX + key) ?? '') as unknown) ?? undefined;
  } catch {
    return undefined;
  }
}

/** A value that cannot be replaced is removed, so that nobody reads the old one as current. */
export function save(area: Area, key: string, value: object | undefined): void {
  try {
    if (value) window[area].setItem(PREFIX + key, JSON.stringify(value));
    else window[area].removeItem(PREFIX + key);
  } catch {
    if (value) save(area, key, undefined);
  }
}
