// An engine that does nothing, or with the option `work` a fixed sum at each assembly.

import { pbkdf2Sync } from "node:crypto";

import * as sdk from "openclaw/plugin-sdk/core";

/** @import { Api, Engine } from "../../harness/engines/lib/host.js" */

/** @type {(work: number, keys: Set<string>) => Engine} */
const createEngine = (work, keys) => ({
  info: {
    id: "idle",
    name: "Idle",
    transcriptSemantics: {
      currentTurnFence: "before-current-turn-entry-v1",
      turnAdvancementIdempotency: "atomic-idempotent-v1",
    },
  },
  ingest: async () => ({ ingested: false }),
  async commitTurn({ advancementKey }) {
    if (keys.has(advancementKey)) return { status: "duplicate" };
    keys.add(advancementKey);
    return { status: "committed" };
  },
  async assemble({ messages }) {
    if (work > 0) pbkdf2Sync("", "", work, 32, "sha256");
    return { messages, estimatedTokens: 0 };
  },
  compact: async (params) => sdk.delegateCompactionToRuntime?.(params) ?? { ok: false, compacted: false },
});

export default {
  id: "idle",
  /** @param {Api} api */
  register(api) {
    const keys = new Set();
    api.registerContextEngine("idle", () => createEngine(Number(api.pluginConfig?.work ?? 0), keys));
  },
};
