// An engine that owns compaction: a rolling summary, followed by the newest turns that fit.

import path from "node:path";

import { compact, fold } from "./compact.js";
import { budgetOf, messagesOf, sizeOf, tokensIn } from "./lib/messages.js";
import { memoryAddition } from "./lib/runtime.js";
import { Sessions } from "./lib/session.js";
import { fit, isNote, note } from "./lib/window.js";

/** @import { Api, Engine, Message } from "./lib/host.js" */
/** @import { Session } from "./lib/session.js" */

const ID = "owning";
/** The user waits for `maintain`, so a long backlog is worked off over several turns. */
const MAX_REQUESTS_IN_TURN = 4;

export default {
  id: ID,
  /** @param {Api} api */
  register(api) {
    const sessions = new Sessions(() => path.join(api.runtime.state.resolveStateDir(), ID));
    api.registerContextEngine(ID, () => createEngine(sessions));
  },
};

/**
 * @param {Sessions} sessions
 * @returns {Engine}
 */
function createEngine(sessions) {
  return {
    info: {
      id: ID,
      name: "Rolling summary",
      ownsCompaction: true,
      transcriptSemantics: {
        currentTurnFence: "before-current-turn-entry-v1",
        turnAdvancementIdempotency: "atomic-idempotent-v1",
      },
      hostRequirements: {
        "agent-run": {
          requiredCapabilities: ["assemble-before-prompt"],
          unsupportedMessage: "This engine must assemble the prompt. Use another runtime.",
        },
      },
    },

    // The host demands this method, but prefers the next two.
    async ingest() {
      return { ingested: false };
    },

    async commitTurn(params) {
      return { status: sessions.open(params).commit(params.advancementKey, messagesOf(params)) };
    },

    // Hosts before 2026.8 deliver turns here, more than once and with the whole history.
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

    // `assemble` trims to fit, so the host would never ask for a compaction.
    async maintain(params) {
      const session = sessions.open(params);
      const tokenBudget = session.takeTightBudget();
      if (tokenBudget) await fold(session, { ...params, tokenBudget }, MAX_REQUESTS_IN_TURN);
      return { changed: false, bytesFreed: 0, rewrittenEntries: 0 };
    },

    async compact(params) {
      return compact(sessions.open(params), params);
    },
  };
}

/**
 * The history, with the summary in place of what it stands for.
 * @param {Session} session
 * @param {Message[]} history
 */
function summarised(session, history) {
  if (!session.follow(history)) return history;
  const summary = session.summaries.at(-1);
  return summary ? [note(summary.text), ...session.visible(history)] : history;
}
