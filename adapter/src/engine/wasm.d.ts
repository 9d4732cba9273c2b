declare module '*.wasm' {
  /** build.mjs compresses it. */
  const deflated: Uint8Array<ArrayBuffer>;
  export default deflated;
}
