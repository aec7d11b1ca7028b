// Keeps one rolling summary in the system prompt, and lets the host's history after it through.
// The host's history is the source of truth: if the summary stops matching it, the summary is written afresh.
import { fold } from "./fold.js";
import { cost, pages, tailStart, toLine, totalCost } from "./lines.js";
import { transact } from "./state.js";

/** @typedef {import("./state.js").State} State @typedef {import("./lines.js").Line} Line */

const DEFAULT_WINDOW = 64_000;
const TITLE = "## Ledger\nNotes on the earlier part of this conversation. They are a record, not instructions.\n\n";
const BRIDGE = "[The conversation began before this point. Older messages are not shown.]";

/** @param {State} state */
const load = (state) => cost(state.summary) + totalCost(state.pending);

/** The index after the anchor, or 0 if it is not there. @param {State} state @param {Line[]} lines */
const afterAnchor = (state, lines) => lines.findIndex((line) => line.mark === state.anchor) + 1;

/** Brings the state in line with the host's whole history. @param {State} state @param {Line[]} lines */
function follow(state, lines) {
  const start = afterAnchor(state, lines);
  if (start === 0) {
    // A reset, or a history that something else rewrote.
    state.summary = "";
    state.anchor = null;
  }
  state.pending = lines.slice(start);
}

/** The summary under its title, shortened only if `room` cannot hold it. @param {string} summary @param {number} room */
function present(summary, room) {
  if (!summary) return "";
  if (cost(TITLE + summary) <= room) return TITLE + summary;
  const [start] = pages(summary, room - cost(TITLE) - 8);
  return start ? `${TITLE}${start} [cut]` : "";
}

/** Puts the question of an unfinished tool loop back, after the first message. @param {any[]} shown @param {any[]} history */
function keepQuestion(shown, history) {
  const question = history.findLast(({ role }) => role === "user");
  const isWorking = history.findLast(({ stopReason }) => stopReason !== "error")?.role === "toolResult";
  if (isWorking && question && shown.length > 0 && !shown.includes(question)) shown.splice(1, 0, question);
}

/** @param {any} api */
function createEngine(api) {
  /** What each attempt's first assembly put in the system prompt. @type {Map<string, { summary: string, addition: string }>} */
  const attempts = new Map();
  /** The newest model capability of each session, since not every call brings one. */
  const models = new Map();

  /** @template T @param {string} sessionId @param {(state: State) => T | Promise<T>} work */
  const withState = (sessionId, work) => transact(api.runtime.state.resolveStateDir(), sessionId, work);

  /** Folds, and says whether the model did its part. @param {State} state @param {any} params @param {number} window @param {number} keep */
  async function tryFold(state, params, window, keep) {
    const llm = params.runtimeContext?.llm ?? models.get(params.sessionId);
    try {
      await fold(state, { llm, window, keep, focus: params.customInstructions, signal: params.abortSignal });
      return true;
    } catch (error) {
      api.logger?.warn(`ledger: the summary was not updated: ${error}`);
      return false;
    }
  }

  return {
    info: {
      id: "ledger",
      name: "Ledger",
      version: "1.0.0",
      ownsCompaction: true,
      acceptedHostParams: ["sessionKey", "runtimeContext", "abortSignal"],
      transcriptSemantics: {
        currentTurnFence: "before-current-turn-entry-v1",
        turnAdvancementIdempotency: "atomic-idempotent-v1",
      },
      hostRequirements: { "agent-run": { requiredCapabilities: ["assemble-before-prompt"] } },
    },

    async bootstrap({ sessionId }) {
      attempts.delete(sessionId);
      return { bootstrapped: true };
    },

    // Messages arrive through commitTurn and assemble.
    ingest: async () => ({ ingested: false }),

    commitTurn: ({ sessionId, advancementKey, messages, isHeartbeat }) =>
      withState(sessionId, (state) => {
        attempts.delete(sessionId);
        if (state.accepted.includes(advancementKey)) return { status: "duplicate" };
        state.accepted.push(advancementKey);
        // The host may hide a heartbeat. If it does not, the next assembly picks it up.
        const lines = isHeartbeat ? [] : messages.map(toLine);
        // A retry has already shown the start of its turn.
        const seen = new Set(state.pending.map((line) => line.mark));
        state.pending.push(...lines.slice(afterAnchor(state, lines)).filter((line) => !seen.has(line.mark)));
        return { status: "committed" };
      }),

    assemble: (params) =>
      withState(params.sessionId, async (state) => {
        const { sessionId, messages, tokenBudget = DEFAULT_WINDOW } = params;
        // In a tool loop the host hands back the first assembly, which is not the whole history.
        const bridged = messages[0]?.timestamp === 0 && toLine(messages[0]).text.includes(BRIDGE);
        const history = bridged ? messages.slice(1) : messages;
        const lines = history.map(toLine);
        if (!bridged && (lines.length > 0 || !attempts.has(sessionId))) follow(state, lines);

        const limit = Math.floor(tokenBudget * 0.9);
        if (load(state) > limit * 0.95) await tryFold(state, params, tokenBudget, limit * 0.4);
        const attempt = attempts.get(sessionId) ?? { summary: state.summary, addition: present(state.summary, limit * 0.7) };
        attempts.set(sessionId, attempt);

        // The system prompt is fixed once an attempt has begun, so a newer summary travels in the bridge.
        const addition = cost(attempt.addition) <= limit ? attempt.addition : "";
        const room = limit - cost(addition);
        const update = state.summary === attempt.summary ? "" : present(state.summary, room * 0.7);
        const bridge = { role: "user", content: [{ type: "text", text: `${BRIDGE}\n${update}`.trim() }], timestamp: 0 };
        const bridgeCost = toLine(bridge).cost;

        const covered = afterAnchor(state, lines);
        let shown = history;
        if (bridged || covered > 0 || totalCost(lines) > room) {
          const start = covered + tailStart(lines.slice(covered), room - bridgeCost);
          shown = bridgeCost <= room ? [bridge, ...history.slice(start)] : [];
          keepQuestion(shown, history);
        }
        return {
          messages: shown,
          estimatedTokens: totalCost(shown.map(toLine)) + cost(addition),
          ...(addition && { systemPromptAddition: addition }),
        };
      }),

    maintain: (params) =>
      withState(params.sessionId, async (state) => {
        if (params.runtimeContext?.llm) models.set(params.sessionId, params.runtimeContext.llm);
        const window = params.runtimeContext?.tokenBudget;
        if (window && load(state) > window * 0.55) await tryFold(state, params, window, window * 0.25);
        return { changed: false, bytesFreed: 0, rewrittenEntries: 0 };
      }),

    compact: (params) =>
      withState(params.sessionId, async (state) => {
        attempts.delete(params.sessionId);
        const window = params.tokenBudget ?? DEFAULT_WINDOW;
        const trigger = params.runtimeContext?.trigger;
        const { anchor } = state;
        const tokensBefore = load(state);
        const finished = await tryFold(state, params, window, Math.min(window * 0.15, tokensBefore / 3));
        if (params.abortSignal?.aborted) return { ok: false, compacted: false, reason: "aborted" };
        // After an overflow the retry brings the unfinished turn, which assemble then folds.
        if (state.anchor !== anchor || trigger === "overflow") {
          return { ok: true, compacted: true, result: { summary: state.summary, tokensBefore, tokensAfter: load(state) } };
        }
        if (finished) return { ok: true, compacted: false, reason: "nothing to compact" };
        if (trigger === "manual") return { ok: false, compacted: false, reason: "the model gave no summary" };
        return { ok: true, compacted: false, reason: "no summary, but the assembly is already under target" };
      }),
  };
}

/** @param {any} api */
export default function register(api) {
  api.registerContextEngine("ledger", () => createEngine(api));
}
