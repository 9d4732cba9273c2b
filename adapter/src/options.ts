import { isToken, namesAccount } from './account/identity.js';
import { check, isObject, oneOf, problemIn, type Rule, wholeNumber } from './util/validate.js';
import type { Account, AttachOptions, PageToken, Policy, UiOptions } from './types.js';

export interface Options extends Required<
  Omit<AttachOptions, 'modelContext' | 'pageToken' | 'account' | 'ui'>
> {
  readonly ui: UiOptions | false;
  readonly relay: string;
  readonly policy: Policy;
  readonly modelContext: object | undefined;
  readonly pageToken?: PageToken;
  readonly account?: Account;
}

const isToolName = (value: unknown): boolean => typeof value === 'string' && /^[\w.-]{1,128}$/.test(value);
const isSeconds = (value: unknown): boolean => typeof value === 'number' && value > 0 && value <= 600;

const toolNames: Rule = [
  'an array of tool names',
  (value) => Array.isArray(value) && value.every(isToolName),
];

const POLICY_RULES: Record<keyof Policy, Rule> = {
  autoApprove: oneOf('none', 'observer'),
  maxDrivers: wholeNumber(1, 100),
  consequential: oneOf('confirm', 'allow', 'deny'),
  consequentialTools: toolNames,
  routineTools: toolNames,
  debuggingTools: oneOf(true, false),
  imageTools: toolNames,
  checkArguments: oneOf(true, false),
  confirmVia: oneOf('page', 'client'),
  invites: oneOf('off', 'watch', 'all'),
  proposals: oneOf('off', 'members', 'all'),
  toolTimeouts: [
    'an object from tool names to seconds, up to 600',
    (value) =>
      isObject(value) && Object.entries(value).every(([name, n]) => isToolName(name) && isSeconds(n)),
  ],
};

const UI_RULES: Record<keyof UiOptions, Rule> = {
  name: ['a text', (value) => typeof value === 'string'],
  start: oneOf('open', 'launcher', 'hidden'),
  strings: [
    'an object from keys to texts',
    (value) => isObject(value) && Object.values(value).every((text) => typeof text === 'string'),
  ],
  describe: ['a function', (value) => typeof value === 'function'],
};

const OPTION_RULES: Record<keyof AttachOptions, Rule> = {
  relay: ['a ws: or wss: URL, such as ws://localhost:8787/page', isRelayUrl],
  policy: ['an object', isObject],
  ui: ['true, false or an object', (value) => typeof value === 'boolean' || isObject(value)],
  wasm: oneOf(true, false),
  modelContext: [
    'a WebMCP runtime',
    (value) => isObject(value) && 'getTools' in value && 'executeTool' in value,
  ],
  follow: oneOf('path', 'origin'),
  account: [
    'a string, a function that returns one, or false for a page with no sign-in',
    (value) => value === false || value === null || ['string', 'function'].includes(typeof value),
  ],
  pageToken: [
    'a token string, or a function that returns one',
    (value) => isToken(value) || typeof value === 'function',
  ],
};

export const DEFAULT_POLICY: Policy = {
  autoApprove: 'none',
  maxDrivers: 1,
  consequential: 'confirm',
  consequentialTools: [],
  routineTools: [],
  debuggingTools: false,
  imageTools: [],
  checkArguments: true,
  confirmVia: 'page',
  invites: 'watch',
  proposals: 'off',
  toolTimeouts: {},
};

/** Fills in the defaults, or throws a TypeError that names the field. */
export function readOptions(given: AttachOptions | undefined): Options {
  check('relay', given?.relay, OPTION_RULES.relay);
  const options = checked(given as AttachOptions, OPTION_RULES, '');
  // A copy, so that the page's object can change without changing the policy.
  const policy = structuredClone({
    ...DEFAULT_POLICY,
    // A link to watch would show this person's data to anyone.
    ...(namesAccount(options) && { invites: 'off' as const }),
    ...checked(options.policy ?? {}, POLICY_RULES, 'policy.'),
  });
  const relay = new URL(options.relay).href;
  const ui = options.ui !== false && checked(isObject(options.ui) ? options.ui : {}, UI_RULES, 'ui.');
  return { wasm: true, follow: 'path', modelContext: undefined, ...options, relay, policy, ui };
}

/** The fields of `given` that have a value. */
function checked<T extends object>(given: T, rules: Record<string, Rule>, prefix: string): T {
  const problem = problemIn(given, rules, prefix);
  if (problem) throw new TypeError(`Tabwire: ${problem}`);
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) as T;
}

function isRelayUrl(value: unknown): boolean {
  return URL.canParse(String(value)) && /^wss?:[^#]*$/.test(new URL(String(value)).href);
}
