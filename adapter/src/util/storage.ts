// Web storage, which a browser may block or find full. Nothing here throws.

const PROBE_LENGTH = 1000;

class WebStorage {
  readonly #area: 'localStorage' | 'sessionStorage';

  constructor(area: 'localStorage' | 'sessionStorage') {
    this.#area = area;
  }

  getText(key: string): string | undefined {
    try {
      return globalThis[this.#area].getItem(key) ?? undefined;
    } catch {
      return undefined;
    }
  }

  /** `undefined` removes the value. False if the write failed, which leaves the old value. */
  setText(key: string, text: string | undefined): boolean {
    try {
      if (text === undefined) globalThis[this.#area].removeItem(key);
      else globalThis[this.#area].setItem(key, text);
      return true;
    } catch {
      return false;
    }
  }

  /** Undefined if the value is missing or is not JSON. */
  get(key: string): unknown {
    const text = this.getText(key);
    try {
      return text ? ((JSON.parse(text) as unknown) ?? undefined) : undefined;
    } catch {
      return undefined;
    }
  }

  /** As `setText`, for JSON. */
  set(key: string, value: unknown): boolean {
    return this.setText(key, JSON.stringify(value));
  }

  /** Removes the old value if the new one cannot be written, so that nobody reads it as current. */
  replace(key: string, value: unknown): void {
    if (!this.set(key, value)) this.remove(key);
  }

  remove(key: string): void {
    this.setText(key, undefined);
  }

  keys(prefix: string): string[] {
    try {
      return Object.keys(globalThis[this.#area]).filter((key) => key.startsWith(prefix));
    } catch {
      return [];
    }
  }
}

/** Shared by the tabs of an origin. */
export const originStorage = new WebStorage('localStorage');
/** One tab's own. A duplicate of the tab starts with a copy. */
export const tabStorage = new WebStorage('sessionStorage');

export const storageKey = (name: string): string => `tabwire:v1:${name}`;

/** Whether a small value can be stored. */
export function hasRoom(storage: WebStorage): boolean {
  const key = storageKey('probe');
  const isStored = storage.setText(key, ' '.repeat(PROBE_LENGTH));
  storage.remove(key);
  return isStored;
}
