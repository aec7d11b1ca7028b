// Cuts steps into chunks, and picks those that bear on a query.

import { slice, textOf, tokensIn } from "./lib/messages.js";
import { rank } from "./lib/rank.js";

/** @import { Step } from "./lib/window.js" */

const CHUNK_CHARACTERS = 800;
/** Chunks overlap, so that a word at the edge of one is whole in the next. */
const OVERLAP = 80;
const MAX_CHUNKS = 8;

/**
 * The best chunks that fit in `room`, in the order in which they were said.
 * @param {Step[]} steps
 * @param {string} query
 * @param {number} room
 */
export function retrieve(steps, query, room) {
  const chunks = [...chunksOf(steps)].map((chunk, order) => ({ ...chunk, order }));
  const best = rank(chunks, query).slice(0, MAX_CHUNKS);
  return best
    .map(({ role, text, order }) => ({ order, quoted: `From ${role}: ${text}\n` }))
    .filter(({ quoted }) => (room -= tokensIn(quoted)) >= 0)
    .sort((one, other) => one.order - other.order)
    .map(({ quoted }) => quoted)
    .join("");
}

/** @param {Step[]} steps */
function* chunksOf(steps) {
  for (const message of steps.flat()) {
    const text = textOf(message, { reasoning: false });
    for (let start = 0; start < text.length; start += CHUNK_CHARACTERS) {
      yield { role: message.role, text: slice(text, start, start + CHUNK_CHARACTERS + OVERLAP) };
    }
  }
}
