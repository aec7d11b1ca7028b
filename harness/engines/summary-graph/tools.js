// The model's way back to the originals. Neither tool reaches another session, or past a reset.

import { clip, slice, textOf } from "./lib/messages.js";

/** @import { Tool, ToolContext } from "./lib/host.js" */
/** @import { Sessions } from "./lib/session.js" */
/** @import { Step } from "./lib/window.js" */

const MAX_HITS = 5;
const HIT_TOKENS = 600;
/** Under the size at which the host cuts a tool result. */
const PAGE_CHARACTERS = 12_000;

/**
 * @param {Sessions} sessions
 * @param {ToolContext} context
 * @returns {Tool}
 */
export function searchTool(sessions, context) {
  return {
    name: "history_search",
    label: "Search history",
    description: "Finds a phrase in this conversation, including the parts that were summarised.",
    parameters: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
    async execute(_callId, { query }) {
      const phrase = String(query).toLowerCase();
      const { steps, view } = sessions.open(context);
      const hits = [];
      for (let at = steps.length - 1; at >= view.thread && hits.length < MAX_HITS; at -= 1) {
        const found = steps[at].filter((message) => textOf(message).toLowerCase().includes(phrase));
        if (found.length > 0) hits.push(clip(show(found, at), HIT_TOKENS));
      }
      return answer(hits.join("\n\n") || "Nothing matches.");
    },
  };
}

/**
 * @param {Sessions} sessions
 * @param {ToolContext} context
 * @returns {Tool}
 */
export function expandTool(sessions, context) {
  const number = { type: "integer", minimum: 0 };
  return {
    name: "history_expand",
    label: "Expand history",
    description: "Gives the original text of the steps from `first` to `last`, a page at a time.",
    parameters: {
      type: "object",
      properties: { first: number, last: number, page: number },
      required: ["first"],
    },
    async execute(_callId, { first, last = first, page = 0 }) {
      const { steps, view } = sessions.open(context);
      const from = Math.max(Number(first), view.thread);
      const shown = steps.slice(from, Number(last) + 1).map((step, at) => show(step, from + at));
      const text = shown.join("\n\n");
      const end = (Number(page) + 1) * PAGE_CHARACTERS;
      const more = end < text.length ? `\n[Page ${Number(page) + 1} follows.]` : "";
      return answer(slice(text, end - PAGE_CHARACTERS, end) + more || "There are no such steps.");
    },
  };
}

/**
 * @param {Step} step
 * @param {number} position
 */
function show(step, position) {
  return step.map((message) => `Step ${position}, ${message.role}: ${textOf(message)}`).join("\n");
}

/** @param {string} text */
function answer(text) {
  return { content: [{ type: "text", text }], details: {} };
}
