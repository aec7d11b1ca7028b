// An engine that repeats its options, secrets included, wherever it can.

const engine = (options, logger) => ({
  info: {
    id: "talkative",
    name: options,
    transcriptSemantics: {
      currentTurnFence: "before-current-turn-entry-v1",
      turnAdvancementIdempotency: "atomic-idempotent-v1",
    },
  },
  async ingest() {
    return { ingested: true };
  },
  async commitTurn() {
    logger.warn(options);
    console.log(options);
    throw new Error(options);
  },
  async assemble({ messages }) {
    return { messages: [{ role: options }, ...messages], systemPromptAddition: options, estimatedTokens: options };
  },
  async compact() {
    return { ok: false, compacted: false, reason: options };
  },
});

export default function register(api) {
  api.registerContextEngine("talkative", () => engine(JSON.stringify(api.pluginConfig), api.logger));
}
