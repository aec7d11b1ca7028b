// A context engine that passes the history through, and leaves compaction to the host.

import { createHash } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";

import { buildMemorySystemPromptAddition, delegateCompactionToRuntime } from "openclaw/plugin-sdk/core";

import type { Api, Engine } from "./types/host.js";

const ID = "my-engine";

export default {
  id: ID,
  register(api: Api) {
    api.registerContextEngine(ID, () => createEngine(api));
  },
};

/** The host makes an instance for every turn, so keep nothing in one that must last. */
function createEngine(api: Api): Engine {
  return {
    info: {
      id: ID,
      name: ID,
      ownsCompaction: false,
      // The host bypasses an engine that lacks either of these, or `commitTurn`.
      transcriptSemantics: {
        currentTurnFence: "before-current-turn-entry-v1",
        turnAdvancementIdempotency: "atomic-idempotent-v1",
      },
    },

    async ingest() {
      return { ingested: false };
    },

    // The host may deliver a turn twice, even after a restart.
    async commitTurn({ advancementKey }) {
      const folder = path.join(api.runtime.state.resolveStateDir(), ID, "keys");
      const isNew = await claim(folder, advancementKey);
      return { status: isNew ? "committed" : "duplicate" };
    },

    // This decides what the model sees.
    async assemble({ messages, availableTools = new Set(), citationsMode, sessionKey }) {
      const context = messages;
      const addition = buildMemorySystemPromptAddition({ availableTools, citationsMode, agentSessionKey: sessionKey });
      return { messages: context, estimatedTokens: estimate([context, addition]), systemPromptAddition: addition };
    },

    // `ownsCompaction: false` does not make the host compact. The engine must ask for that.
    async compact(params) {
      return delegateCompactionToRuntime(params);
    },
  };
}

/** Returns a rough number of tokens. It errs high, since a low one lets the request overflow. */
function estimate(value: unknown): number {
  return Math.ceil(Buffer.byteLength(JSON.stringify(value)) / 3);
}

/** Returns whether this is the first claim of a key. Creating a file is atomic, so only one claim wins. */
async function claim(folder: string, key: string): Promise<boolean> {
  await fs.mkdir(folder, { recursive: true });
  try {
    await fs.writeFile(path.join(folder, createHash("sha256").update(key).digest("hex")), "", { flag: "wx" });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}
