/** A value that the tab keeps across reloads. Give the key a new number when the value's shape changes. */
export class Saved<T> {
  readonly #key: string;

  constructor(key: string) {
    this.#key = key;
  }

  read(): T | undefined {
    try {
      return (JSON.parse(sessionStorage.getItem(this.#key) ?? 'null') as T | null) ?? undefined;
    } catch {
      // Blocked or unreadable storage means a fresh start.
      return undefined;
    }
  }

  write(value: T): void {
    try {
      sessionStorage.setItem(this.#key, JSON.stringify(value));
    } catch {
      // Without storage the page still works until the next reload.
    }
  }
}
