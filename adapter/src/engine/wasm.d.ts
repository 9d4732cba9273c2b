declare module '*.wasm' {
  /** The build compresses it. */
  const deflated: Uint8Array<ArrayBuffer>;
  export default deflated;
}
