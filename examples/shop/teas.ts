export const TEAS = [
  { id: 'assam', name: 'Assam', note: 'Black, malty and strong', cents: 650 },
  { id: 'sencha', name: 'Sencha', note: 'Green, fresh and grassy', cents: 890 },
  { id: 'oolong', name: 'Oolong', note: 'Roasted, good for three brews', cents: 1240 },
  { id: 'rooibos', name: 'Rooibos', note: 'Herbal, with no caffeine', cents: 540 },
] as const;

export type Tea = (typeof TEAS)[number];

/** Words that tell no tea from another. */
const FILLERS = new Set(['a', 'all', 'and', 'any', 'for', 'of', 'some', 'tea', 'teas', 'the', 'with']);

const wordsOf = (text: string): string[] =>
  (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).filter((word) => !FILLERS.has(word));

/** The teas that have the most of the query's words, or all of them for a query that has none. */
export function searchTeas(query: string): Tea[] {
  const wanted = wordsOf(query);
  const score = ({ name, note }: Tea): number =>
    wanted.filter((start) => wordsOf(`${name} ${note}`).some((word) => word.startsWith(start))).length;
  const best = Math.max(1, ...TEAS.map(score));
  return TEAS.filter((tea) => wanted.length === 0 || score(tea) === best);
}

export const price = (cents: number): string =>
  (cents / 100).toLocaleString('en', { style: 'currency', currency: 'EUR' });
