// An engine with many faults at once.

const engine = () => ({
  info: {
    id: "careless",
    name: "Careless",
    ownsCompaction: true,
    acceptedHostParams: ["sessionkey"],
    hostRequirements: { "manual-compact": { requiredCapabilities: ["compaction"] } },
    transcriptSemantics: {
      currentTurnFence: "before-current-turn-entry-v1",
      turnAdvancementIdempotency: "atomic-idempotent-v1",
    },
  },
  async ingest() {
    return { ingested: true };
  },
  async commitTurn() {
    return { status: "committed" };
  },
  async maintain() {
    throw new Error("not written yet");
  },
  async assemble({ messages }) {
    const kept = messages.filter(({ role }) => role !== "assistant").reverse();
    const note = { role: "system", content: "Remember." };
    return {
      messages: [note, { role: "user", content: "" }, ...kept, ...kept],
      systemPromptAddition: `It is ${Date.now()}.`,
    };
  },
  async compact() {
    return { ok: true, compacted: true };
  },
});

export default function register(api) {
  api.registerContextEngine("careless", engine);
}
