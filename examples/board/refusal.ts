/** A request that the board turns down. The message tells the caller what to do instead. */
export class Refusal extends Error {}
