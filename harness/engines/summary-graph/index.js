// A lossless engine. Old turns become summaries, runs of summaries become higher ones, and the
// originals stay on disk, where the model can reach them through two tools.

import path from "node:path";

import { compact, grow, render } from "./graph.js";
import { budgetOf, messagesOf, sizeOf, tokensIn } from "./lib/messages.js";
import { memoryAddition } from "./lib/runtime.js";
import { Sessions } from "./lib/session.js";
import { fit, isNote } from "./lib/window.js";
import { expandTool, searchTool } from "./tools.js";

/** @import { Api, Engine, Message } from "./lib/host.js" */
/** @import { Session } from "./lib/session.js" */

const ID = "summary-graph";
/** The share of the window at which summarising starts in the background. */
const PRESSURE = 0.6;
/** While the user waits, a long backlog is worked off over several turns. */
const MAX_LEAVES_IN_TURN = 3;

export default {
  id: ID,
  /** @param {Api} api */
  register(api) {
    const sessions = new Sessions(() => path.join(api.runtime.state.resolveStateDir(), ID));
    api.registerContextEngine(ID, () => createEngine(api, sessions));
    api.on("before_reset", (_event, context) => sessions.open(context).reset());
    api.registerTool((context) => searchTool(sessions, context), { name: "history_search" });
    api.registerTool((context) => expandTool(sessions, context), { name: "history_expand" });
  },
};

/**
 * How many steps each session had when maintenance last asked the model. Without a new step it
 * does not ask again, so a model that is down is not hammered.
 * @type {WeakMap<Session, number>}
 */
const lastAttempts = new WeakMap();

/**
 * @param {Api} api
 * @param {Sessions} sessions
 * @returns {Engine}
 */
function createEngine(api, sessions) {
  return {
    info: {
      id: ID,
      name: "Summary graph",
      ownsCompaction: true,
      turnMaintenanceMode: "background",
      transcriptSemantics: {
        currentTurnFence: "before-current-turn-entry-v1",
        turnAdvancementIdempotency: "atomic-idempotent-v1",
      },
      hostRequirements: {
        "agent-run": { requiredCapabilities: ["assemble-before-prompt", "runtime-llm-complete"] },
      },
    },

    async ingest() {
      return { ingested: false };
    },

    async commitTurn(params) {
      return { status: sessions.open(params).commit(params.advancementKey, messagesOf(params)) };
    },

    async afterTurn(params) {
      sessions.open(params).keep(messagesOf(params));
    },

    async assemble(params) {
      const given = messagesOf(params);
      const context = isNote(given[0]) ? given : summarised(sessions.open(params), given);
      const budget = budgetOf(params);
      if (!isNote(given[0])) sessions.open(params).noteBudget(budget);
      const addition = memoryAddition(params, budget / 4);
      const added = tokensIn(addition ?? "");
      const messages = fit(context, budget - added);
      return {
        messages,
        estimatedTokens: sizeOf(messages) + added,
        systemPromptAddition: addition,
      };
    },

    async maintain(params) {
      const session = sessions.open(params);
      const budget = budgetOf(params.runtimeContext);
      // The host also calls this before a reply, which should not wait for a model.
      const isBackground = params.runtimeContext?.allowDeferredCompactionExecution;
      const hasNews = lastAttempts.get(session) !== session.steps.length;
      const warn = (/** @type {unknown} */ error) => api.logger.warn(`no summary: ${error}`);
      const tightBudget = session.takeTightBudget();
      if (isBackground && hasNews && session.size() > budget * PRESSURE) {
        lastAttempts.set(session, session.steps.length);
        await grow(session, params, budget).catch(warn);
      } else if (tightBudget) {
        // Waiting is better than trimming, and some hosts never call this in the background.
        await grow(session, params, tightBudget, isBackground ? Infinity : MAX_LEAVES_IN_TURN).catch(warn);
      }
      return { changed: false, bytesFreed: 0, rewrittenEntries: 0 };
    },

    async compact(params) {
      return compact(sessions.open(params), params);
    },
  };
}

/**
 * The history, with the top of the graph in place of what it stands for.
 * @param {Session} session
 * @param {Message[]} history
 */
function summarised(session, history) {
  if (!session.follow(history)) return history;
  return [...render(session.summaries), ...session.visible(history)];
}
