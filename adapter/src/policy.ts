/** What a page allows. The adapter enforces it in the tab, whatever the relay says. */
export interface Policy {
  /** Admit members as observers without asking. */
  readonly autoApprove: 'none' | 'observer';
  /** How many people may drive at once, 1 to 100. Anyone past that joins as an observer. */
  readonly maxDrivers: number;
  /** What happens when a consequential tool is called. */
  readonly consequential: 'confirm' | 'allow' | 'deny';
  /** Tools that are consequential, besides those with `consequentialHint` or `destructiveHint`. */
  readonly consequentialTools: readonly string[];
  /** Writes that need no prompt, although the adapter did not see them being registered and so cannot know their hints. */
  readonly routineTools: readonly string[];
  /** Whether tools with the `debugging` annotation are offered. */
  readonly debuggingTools: boolean;
  /** Tools that may return `{image: {mimeType?, data}, text?}`. */
  readonly imageTools: readonly string[];
  /** Whether a call's arguments are checked against the tool's schema before it prompts or runs. */
  readonly checkArguments: boolean;
  /** Whether a confirmation given in the caller's client may replace the prompt on the page. */
  readonly confirmVia: 'page' | 'client';
  /** `watch` allows invites for observers and agent tokens, and `all` for a driver too. */
  readonly invites: 'off' | 'watch' | 'all';
  /** Which observers' writes become proposals. */
  readonly proposals: 'off' | 'members' | 'all';
  /** Seconds that a call to each named tool may take, up to 600. Other tools get 45. */
  readonly toolTimeouts: Readonly<Record<string, number>>;
}
