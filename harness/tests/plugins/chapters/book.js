import { idOf, split, textOf, textTokens, tokensOf } from "./messages.js";

/**
 * @typedef {import("./shelf.js").Book} Book
 * @typedef {(text: string) => Promise<string | undefined>} Summarise Gives nothing when the model fails.
 */

export const SEARCH_TOOL = "chapters_search";
const MAX_CHAPTERS = 6;
const MERGE_WIDTH = 3;
const MAX_HITS = 8;
const EXCERPT = 1200;

/** Stores the messages that the book lacks. @param {Book} book @param {import("./messages.js").Message[]} messages */
export function record(book, messages) {
  const known = new Set(book.entries.map((entry) => entry.id));
  for (const message of messages) {
    const id = idOf(message);
    if (known.has(id)) continue;
    known.add(id);
    const { role, toolName: tool } = message;
    book.entries.push({ id, role, tool, text: textOf(message), tokens: tokensOf([message]), closed: false });
    if (role === "compactionSummary") startFromHostsSummary(book, messages);
    if (role === "user" && Array.isArray(message.content)) replaceMergedQuestion(book, message.content);
  }
}

/** The newest entry, which is the host's summary, stands for all that its history no longer shows. @param {Book} book @param {import("./messages.js").Message[]} history */
function startFromHostsSummary(book, history) {
  const shown = new Set(history.map(idOf));
  book.chapters = [];
  for (const entry of book.entries) entry.closed = !shown.has(entry.id);
  book.entries.unshift(...book.entries.splice(-1));
}

/** The host merges an unanswered question into the next. The newest entry then takes the place of its parts. @param {Book} book @param {{ text?: string }[]} blocks */
function replaceMergedQuestion(book, blocks) {
  const texts = blocks.flatMap((block) => block.text ?? []);
  const placeOf = (/** @type {string} */ text) => book.entries.findLastIndex((entry) => entry.role === "user" && !entry.closed && entry.text === text);
  const parts = texts.length > 1 ? texts.map(placeOf).filter((at) => at >= 0) : [];
  if (parts.length === 0) return;
  const [merged] = book.entries.splice(-1);
  book.entries = book.entries.flatMap((entry, at) => (at === parts.at(-1) ? merged : parts.includes(at) ? [] : entry));
}

/** What the chapters and the open entries cost together. @param {Book} book */
export function weight(book) {
  const open = book.entries.reduce((sum, entry) => sum + (entry.closed ? 0 : entry.tokens), 0);
  return book.chapters.reduce((sum, chapter) => sum + textTokens(chapter.text), open);
}

/** Merges neighbours, the least condensed first, until few enough remain. @param {Book} book @param {Summarise} summarise */
async function merge(book, summarise) {
  while (book.chapters.length > MAX_CHAPTERS) {
    const levels = book.chapters.slice(0, 1 - MERGE_WIDTH).map((chapter) => chapter.level);
    const start = levels.indexOf(Math.min(...levels));
    const group = book.chapters.slice(start, start + MERGE_WIDTH);
    const text = await summarise(group.map((chapter) => chapter.text).join("\n\n"));
    if (!text) return;
    book.chapters.splice(start, MERGE_WIDTH, { level: group[0].level + 1, text });
  }
}

/**
 * Turns all but the newest `keep` tokens into chapters. An entry closes only when all of it is summarised.
 * @param {Book} book @param {number} keep @param {number} chunkTokens @param {Summarise} summarise
 * @returns {Promise<boolean>} False if the model failed. Finished chapters stay.
 */
export async function closeChapters(book, keep, chunkTokens, summarise) {
  const open = book.entries.filter((entry) => !entry.closed);
  let cut = open.length;
  for (let kept = 0; cut > 0 && kept + open[cut - 1].tokens <= keep; cut--) kept += open[cut - 1].tokens;
  while (cut > 0 && open[cut]?.role === "toolResult") cut++;

  for (let from = 0, to = 0; from < cut; from = to) {
    let size = open[to++].tokens;
    while (to < cut && (open[to].role === "toolResult" || size + open[to].tokens <= chunkTokens)) size += open[to++].tokens;
    const chunk = open.slice(from, to);
    const source = chunk.map((entry) => `${entry.tool ?? entry.role}: ${entry.text}`).join("\n");
    const written = [];
    for (const part of split(source, chunkTokens)) {
      const text = await summarise(part);
      if (!text) return false;
      written.push({ level: 0, text });
    }
    book.chapters.push(...written);
    for (const entry of chunk) entry.closed = true;
    await merge(book, summarise);
  }
  return true;
}

/**
 * Finds originals by their words, or reads on in one of them.
 * @param {Book} book @param {{ query?: string, entry?: number, offset?: number }} request
 */
export function search(book, { query = "", entry: wanted, offset = 0 }) {
  const excerpt = (/** @type {number} */ number, /** @type {number} */ from) => {
    const { role, text } = book.entries[number];
    return `[entry ${number}, ${role}, offset ${from} of ${text.length}]\n${text.slice(from, from + EXCERPT).toWellFormed()}`;
  };
  if (wanted !== undefined) return book.entries[wanted] ? excerpt(wanted, offset) : "There is no such entry.";
  const words = String(query).toLowerCase().split(/\s+/).filter(Boolean);
  const hits = book.entries.flatMap((entry, number) => {
    if (entry.tool === SEARCH_TOOL || entry.text.startsWith(`[calls ${SEARCH_TOOL} `)) return [];
    const text = entry.text.toLowerCase();
    const places = words.map((word) => text.indexOf(word)).filter((at) => at >= 0);
    // Of equal matches, those that the model can no longer see come first.
    return places.length ? [{ number, at: places[0], score: places.length + (entry.closed ? 0.5 : 0) }] : [];
  });
  hits.sort((a, b) => b.score - a.score || b.number - a.number);
  const shown = hits.slice(0, MAX_HITS).map((hit) => excerpt(hit.number, Math.max(0, hit.at - EXCERPT / 3)));
  if (hits.length > MAX_HITS) shown.push(`${hits.length - MAX_HITS} more entries match. Add words to narrow the search.`);
  return shown.join("\n\n") || "No stored message matches.";
}
