// An engine with two ordinary faults: it forgets the keys that it committed, and gives no estimate.

import { delegateCompactionToRuntime } from "openclaw/plugin-sdk/core";

const engine = (logger) => ({
  info: {
    id: "forgetful",
    name: "Forgetful",
    ownsCompaction: false,
    transcriptSemantics: {
      currentTurnFence: "before-current-turn-entry-v1",
      turnAdvancementIdempotency: "atomic-idempotent-v1",
    },
  },
  async ingest() {
    return { ingested: true };
  },
  async commitTurn({ messages }) {
    logger.info(`storing ${messages.length} messages`);
    return { status: "committed" };
  },
  async assemble({ messages }) {
    return { messages };
  },
  async compact(params) {
    return delegateCompactionToRuntime(params);
  },
});

export default function register(api) {
  api.registerContextEngine("forgetful", () => engine(api.logger));
}
