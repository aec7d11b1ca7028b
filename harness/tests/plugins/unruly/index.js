// An engine whose every text holds markup, terminal escapes and workflow commands.

const TEXT = [
  "</pre></td><script>document.title='planted'</script><img id=planted src=planted.png>]]>&amp;",
  "```",
  "::error title=planted::planted",
  "\u001b[2J\u001b]0;planted\u0007\u009b31m\u0000\u202e\uffff\r::add-mask::planted",
  "##[group]planted | [planted](planted.html) {{ 7 * 7 }} `",
].join("\n");

const engine = (logger) => ({
  info: {
    id: "unruly",
    name: TEXT,
    hostRequirements: { "manual-compact": { requiredCapabilities: [TEXT] } },
    transcriptSemantics: {
      currentTurnFence: "before-current-turn-entry-v1",
      turnAdvancementIdempotency: "atomic-idempotent-v1",
    },
  },
  async ingest() {
    return { ingested: true };
  },
  async commitTurn() {
    logger.warn(TEXT);
    console.log(TEXT);
    throw new Error(TEXT);
  },
  async assemble({ messages }) {
    const planted = [{ role: TEXT }, { role: "user", content: TEXT }];
    return { messages: [...planted, ...messages], systemPromptAddition: TEXT, estimatedTokens: TEXT };
  },
  async compact() {
    return { ok: false, compacted: false, reason: TEXT };
  },
});

export default function register(api) {
  for (const id of [api.id, TEXT]) api.registerContextEngine(id, () => engine(api.logger));
}
