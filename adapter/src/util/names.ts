const MAX_LENGTH = 128;

/** A name that WebMCP accepts and that is not taken: `wanted`, or else that with `_2`, `_3` and so on. */
export function freeName(wanted: string, taken: { has(name: string): boolean }): string {
  const base = wanted.replace(/[^\w.-]/gu, '_') || '_';
  for (let number = 1; ; number++) {
    const suffix = number > 1 ? `_${number}` : '';
    const name = base.slice(0, MAX_LENGTH - suffix.length) + suffix;
    if (!taken.has(name)) return name;
  }
}
