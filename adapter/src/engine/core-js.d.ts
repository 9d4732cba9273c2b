// The core as JavaScript, which `cargo xtask adapter` generates from its WebAssembly. It is a file of its own.

/** Returns what the WebAssembly instance would export. */
export function instantiate(imports: object): object;
