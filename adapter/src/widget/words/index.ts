// The widget's texts: the page's own, or else those of the page's language, or else the English.

import { ENGLISH, type Key } from './en';

type Texts = Readonly<Record<string, string | undefined>>;

const TRANSLATIONS = new Map<string, () => Promise<{ TEXTS: Texts }>>([
  ['de', () => import('./de.js')],
  ['es', () => import('./es.js')],
  ['fr', () => import('./fr.js')],
  ['ja', () => import('./ja.js')],
]);

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

export class Words {
  readonly #own: Texts;
  readonly #changed: () => void;
  #english: Texts = ENGLISH;
  #pageTag?: string;
  #translation: Texts = {};
  #locale = 'en';
  #clock?: Intl.DateTimeFormat;
  #isLoading = false;

  constructor(own: Texts, changed: () => void) {
    this.#own = own;
    this.#changed = changed;
    // Without the rest of the keys there is nothing to warn of.
    warnOfUnknown(Object.keys(own)).catch(() => undefined);
  }

  /** The tag of the language that is shown, such as `en-GB`. */
  get locale(): string {
    return this.#locale;
  }

  get clock(): Intl.DateTimeFormat {
    return (this.#clock ??= new Intl.DateTimeFormat(this.#locale, { timeStyle: 'short' }));
  }

  get isLoading(): boolean {
    return this.#isLoading;
  }

  /** The text of `key`, with `values` in place of each `{name}`. */
  readonly say = (key: Key, values: Record<string, string | number> = {}): string =>
    (this.#own[key] ?? this.#translation[key] ?? this.english(key)).replace(
      /\{(\w+)}/g,
      (found, name: string) => {
        const value = values[name] ?? found;
        return typeof value === 'number' ? value.toLocaleString(this.#locale) : this.isolate(value);
      },
    );

  /** Keeps a name that runs right to left from reordering the sentence around it. */
  readonly isolate = (text: string): string => (RIGHT_TO_LEFT.test(text) ? `\u2068${text}\u2069` : text);

  english(key: Key): string {
    return this.#english[key] ?? key;
  }

  addEnglish(texts: Texts): void {
    this.#english = { ...this.#english, ...texts };
  }

  /** `pageTag` is the page's `lang`. Until its translation has loaded, the texts stay as they are. */
  follow(pageTag: string): void {
    if (pageTag === this.#pageTag) return;
    this.#pageTag = pageTag;
    const locale = validLocale(pageTag);
    const [language = ''] = locale.split('-');
    const load = TRANSLATIONS.get(language);
    const use = (texts: Texts, shown: string): void => {
      if (pageTag !== this.#pageTag) return;
      [this.#translation, this.#locale, this.#clock, this.#isLoading] = [texts, shown, undefined, false];
      this.#changed();
    };
    this.#isLoading = true;
    // A page in another language may bring its own translation.
    const isOwn = language === 'en' || Object.keys(this.#own).length >= Object.keys(ENGLISH).length;
    if (!load) use({}, isOwn ? locale : 'en');
    else
      load().then(
        ({ TEXTS }) => use(TEXTS, locale),
        () => use({}, 'en'),
      );
  }
}

async function warnOfUnknown(keys: string[]): Promise<void> {
  const others = keys.filter((key) => !Object.hasOwn(ENGLISH, key));
  if (others.length === 0) return;
  const { LATER_ENGLISH } = await import('./en-later.js');
  for (const key of others)
    if (!Object.hasOwn(LATER_ENGLISH, key)) console.warn('Tabwire: ui.strings has an unknown key:', key);
}

function validLocale(tag: string): string {
  try {
    return new Intl.Locale(tag.replace('_', '-')).baseName;
  } catch {
    return 'en';
  }
}
