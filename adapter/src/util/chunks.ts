// How one file of the adapter loads another. adapter/build/bundles.mjs turns each `import()` into a call of `importChunk`.

/** Loads a file from beside the script tag, if it has this hash. */
type PinnedImport = (file: string, integrity: string) => Promise<object>;

let importPinned: PinnedImport | undefined;

/** Makes the tag's `integrity` cover each file that loads later. Every chunk exports this. */
export function pinChunks(pinned: PinnedImport): void {
  importPinned = pinned;
}

/** `importPlainly` is the `import()` that a site's bundler follows. */
export async function importChunk(
  file: string,
  integrity: string,
  importPlainly: () => Promise<object>,
): Promise<object> {
  if (!importPinned) return importPlainly();
  const chunk: { pinChunks?: typeof pinChunks } = await importPinned(file, integrity);
  chunk.pinChunks?.(importPinned);
  return chunk;
}
