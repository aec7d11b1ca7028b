// An engine that needs no model. It shows the newest turns in full, and of the older ones only
// the chunks that bear on the prompt.

import path from "node:path";

import { retrieve } from "./chunks.js";
import { Forks } from "./forks.js";
import { budgetOf, clip, messagesOf, sizeOf, textOf, tokensIn } from "./lib/messages.js";
import { leaveToHost, memoryAddition } from "./lib/runtime.js";
import { Sessions } from "./lib/session.js";
import { fit, isNote, note } from "./lib/window.js";
import { Store } from "./store.js";

/** @import { Api, Engine, Message, Tool, ToolContext } from "./lib/host.js" */
/** @typedef {(params: ToolContext) => Store} Open */

const ID = "retrieval";
const DEFAULT_BUDGET = 32_000;
const MAX_RECALL_TOKENS = 2000;
/** Hiding fewer tokens than this would not pay for the note that says so. */
const MIN_SAVING = 200;
const GUIDE =
  "Older messages are not shown; chunk_search finds them. Excerpts that may be relevant:";

export default {
  id: ID,
  /** @param {Api} api */
  register(api) {
    const folder = () => path.join(api.runtime.state.resolveStateDir(), ID);
    const sessions = new Sessions(folder);
    const forks = new Forks(() => path.join(folder(), "forks"), sessions);
    /** @type {Open} */
    const open = (params) => new Store(sessions.open(params), forks.inherited(params));
    api.registerContextEngine(ID, () => createEngine(open, forks));
    api.on("before_reset", (_event, context) => sessions.open(context).reset());
    api.registerTool((context) => searchTool(open, context), { name: "chunk_search" });
  },
};

/**
 * @param {Open} open
 * @param {Forks} forks
 * @returns {Engine}
 */
function createEngine(open, forks) {
  return {
    info: {
      id: ID,
      name: "Retrieval",
      ownsCompaction: true,
      transcriptSemantics: {
        currentTurnFence: "before-current-turn-entry-v1",
        turnAdvancementIdempotency: "atomic-idempotent-v1",
      },
      hostRequirements: { "agent-run": { requiredCapabilities: ["assemble-before-prompt"] } },
    },

    async ingest() {
      return { ingested: false };
    },

    async commitTurn(params) {
      return { status: open(params).session.commit(params.advancementKey, messagesOf(params)) };
    },

    async afterTurn(params) {
      const store = open(params);
      store.session.keep(store.own(messagesOf(params)));
    },

    async assemble(params) {
      const given = messagesOf(params);
      const addition = memoryAddition(params, budgetOf(params) / 4);
      const added = tokensIn(addition ?? "");
      const budget = budgetOf(params) - added;
      const prompt = typeof params.prompt === "string" ? params.prompt : "";
      const context = isNote(given[0]) ? given : recalled(open(params), given, prompt, budget);
      const messages = fit(context, budget);
      return {
        messages,
        estimatedTokens: sizeOf(messages) + added,
        systemPromptAddition: addition,
      };
    },

    // Everything is stored already, so compacting only moves the horizon.
    async compact(params) {
      const { session } = open(params);
      const to = session.nextHorizon(budgetOf(params, DEFAULT_BUDGET) / 4);
      const [tokensBefore, tokensAfter] = [session.size(), session.size(to)];
      if (tokensBefore - tokensAfter < MIN_SAVING) return leaveToHost(params);
      try {
        session.addSummary({ from: session.view.live, to, text: GUIDE });
      } catch (error) {
        return { ok: false, compacted: false, reason: `the cut was not stored: ${error}` };
      }
      return { ok: true, compacted: true, result: { tokensBefore, tokensAfter } };
    },

    async prepareSubagentSpawn({ contextMode, childSessionKey, parentSessionId }) {
      if (contextMode !== "fork" || parentSessionId === undefined) return undefined;
      forks.link(childSessionKey, parentSessionId);
      return { rollback: () => forks.unlink(childSessionKey) };
    },

    async onSubagentEnded({ childSessionKey }) {
      forks.unlink(childSessionKey);
    },
  };
}

/**
 * The newest of the history, after excerpts of whatever that leaves out.
 * @param {Store} store
 * @param {Message[]} history
 * @param {string} prompt
 * @param {number} budget
 */
function recalled(store, history, prompt, budget) {
  if (!store.session.follow(store.own(history))) return history;
  const visible = store.session.visible(history);
  if (sizeOf(visible) === sizeOf(history) && sizeOf(history) <= budget) return history;

  const room = Math.min(budget / 5, MAX_RECALL_TOKENS);
  const recent = fit(visible, budget - room).filter((message) => !isNote(message));
  const hidden = store.hiddenBy(recent);
  // Excerpts must never cost as much as the messages that they replace.
  const saved = sizeOf(history) - sizeOf(recent);
  const excerpts = retrieve(hidden, prompt, Math.min(room, saved / 2) - sizeOf([note(GUIDE)]));
  return [note(`${hostsSummary(history, recent, budget - room)}${GUIDE}\n${excerpts}`), ...recent];
}

/**
 * The host's summary, if trimming has left it out. `fit` keeps room for that.
 * @param {Message[]} history
 * @param {Message[]} kept
 * @param {number} budget
 */
function hostsSummary([first], kept, budget) {
  if (first?.role !== "compactionSummary" || kept.includes(first)) return "";
  return `${clip(textOf(first), budget / 4)}\n\n`;
}

/**
 * @param {Open} open
 * @param {ToolContext} context
 * @returns {Tool}
 */
function searchTool(open, context) {
  return {
    name: "chunk_search",
    label: "Search chunks",
    description: "Finds the parts of this conversation that share words with the query.",
    parameters: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
    async execute(_callId, { query }) {
      const found = retrieve(open(context).steps, String(query), MAX_RECALL_TOKENS);
      return { content: [{ type: "text", text: found || "Nothing matches." }], details: {} };
    },
  };
}
