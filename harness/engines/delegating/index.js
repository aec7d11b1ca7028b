// The smallest sound engine: it passes the history through and leaves compaction to the host.

import { createHash } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";

import { delegateCompactionToRuntime } from "openclaw/plugin-sdk/core";

import { budgetOf, messagesOf, sizeOf, tokensIn } from "./lib/messages.js";
import { memoryAddition } from "./lib/runtime.js";

/** @import { Api, Engine } from "./lib/host.js" */

const ID = "delegating";

export default {
  id: ID,
  /** @param {Api} api */
  register(api) {
    api.registerContextEngine(ID, () => createEngine(api));
  },
};

/**
 * The host makes an instance for every turn, so nothing that must last can live in one.
 * @param {Api} api
 * @returns {Engine}
 */
function createEngine(api) {
  return {
    info: {
      id: ID,
      name: "Pass-through",
      ownsCompaction: false,
      // Without both of these and `commitTurn`, hosts from 2026.8 on bypass the engine.
      transcriptSemantics: {
        currentTurnFence: "before-current-turn-entry-v1",
        turnAdvancementIdempotency: "atomic-idempotent-v1",
      },
    },

    async ingest() {
      return { ingested: false };
    },

    async commitTurn({ advancementKey }) {
      const folder = path.join(api.runtime.state.resolveStateDir(), ID, "keys-v1");
      return { status: (await claim(folder, advancementKey)) ? "committed" : "duplicate" };
    },

    async assemble(params) {
      const messages = messagesOf(params);
      const size = sizeOf(messages);
      const addition = memoryAddition(params, budgetOf(params) - size);
      const estimatedTokens = size + tokensIn(addition ?? "");
      return { messages, estimatedTokens, systemPromptAddition: addition };
    },

    // `ownsCompaction: false` does not make the host compact. It must be asked.
    async compact(params) {
      return delegateCompactionToRuntime(params);
    },
  };
}

/**
 * Whether this is the first claim of a key. Creating a file is atomic, so of several claims
 * exactly one wins, across instances, processes and restarts.
 * @param {string} folder
 * @param {string} key
 */
async function claim(folder, key) {
  const file = path.join(folder, createHash("sha256").update(key).digest("hex"));
  await fs.mkdir(folder, { recursive: true });
  try {
    await fs.writeFile(file, "", { flag: "wx" });
    return true;
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "EEXIST") return false;
    throw error;
  }
}
