// The memories of every agent, and the keys of the turns that they came in.

import { Journal } from "../lib/journal.js";
import { clip } from "../lib/messages.js";
import { rank } from "../lib/rank.js";

/**
 * @typedef {{ id: string, session: string, role: string, text: string }} Memory
 * @typedef {{ key?: string, agent: string, memories: Memory[] }} Addition
 * @typedef {{ agent: string, query: string, exclude: string[] }} Search
 */

const MAX_HITS = 5;
const HIT_TOKENS = 150;

/** A message's id is unique only within its session. @type {(memory: Memory) => string} */
const nameOf = ({ session, id }) => `${session} ${id}`;

export class Memories {
  /** @type {Journal<Addition>} */
  #journal;
  /** @type {Set<string>} */
  #keys = new Set();
  /** @type {Map<string, Map<string, Memory>>} */
  #byAgent = new Map();

  /** @param {string} file */
  constructor(file) {
    this.#journal = new Journal(file);
    this.#refresh();
  }

  /**
   * Stores the memories and the key in one write. A memory that is sent again is kept once.
   * @param {Addition} addition
   */
  add({ key, agent, memories }) {
    const isWhole = (/** @type {Memory} */ { id, session, role, text }) =>
      [id, session, role, text].every((field) => typeof field === "string");
    if (!memories.every(isWhole)) throw new TypeError("a memory has id, session, role and text");
    if (key !== undefined && this.#keys.has(key)) return { status: "duplicate" };
    const known = this.#of(agent);
    const fresh = memories.filter((memory) => !known.has(nameOf(memory)));
    this.#journal.append({ key, agent, memories: fresh });
    this.#refresh();
    return { status: "committed" };
  }

  /**
   * The best matches, but for the memories whose ids are excluded.
   * @param {Search} search
   */
  search({ agent, query, exclude }) {
    const excluded = new Set(exclude);
    const candidates = [...this.#of(agent).values()].filter(({ id }) => !excluded.has(id));
    const hits = rank(candidates, query).slice(0, MAX_HITS);
    return { memories: hits.map((hit) => ({ ...hit, text: clip(hit.text, HIT_TOKENS) })) };
  }

  #refresh() {
    for (const { key, agent, memories } of this.#journal.readNew()) {
      if (key !== undefined) this.#keys.add(key);
      const known = this.#of(agent);
      for (const memory of memories) known.set(nameOf(memory), memory);
    }
  }

  /** @param {string} agent */
  #of(agent) {
    /** @type {Map<string, Memory>} */
    const known = this.#byAgent.get(agent) ?? new Map();
    this.#byAgent.set(agent, known);
    return known;
  }
}
