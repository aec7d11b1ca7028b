// Ranks texts by the words that they share with a query. A rare word counts for more.

/** Han characters stand without spaces, so they are taken in pairs. */
const WORD = /\p{sc=Han}{1,2}|(?:(?!\p{sc=Han})[\p{L}\p{N}]){2,64}/gu;
const MAX_QUERY_WORDS = 32;

/**
 * The items that share a word with the query, best first. Of equals, the later comes first.
 * @template {{ text: string }} Item
 * @param {Item[]} items
 * @param {string} query
 */
export function rank(items, query) {
  const words = [...new Set(query.toLowerCase().match(WORD))].slice(0, MAX_QUERY_WORDS);
  const scored = items.map((item) => ({ item, text: item.text.toLowerCase(), score: 0 })).reverse();
  for (const word of words) {
    const holders = scored.filter(({ text }) => text.includes(word));
    const weight = Math.log(1 + scored.length / holders.length);
    for (const holder of holders) holder.score += weight;
  }
  const matches = scored.filter(({ score }) => score > 0);
  return matches.sort((one, other) => other.score - one.score).map(({ item }) => item);
}
