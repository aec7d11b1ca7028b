// Records what the host's API does, so that the model can be compared with the real host.

import { delegateCompactionToRuntime } from "openclaw/plugin-sdk/core";
import * as transcripts from "openclaw/plugin-sdk/session-transcript-runtime";

import { callHelpers } from "./helpers.js";
import { attempt, exact, note, shape } from "./record.js";

const HOOKS = `gateway_start gateway_stop session_start session_end before_reset agent_turn_prepare
  before_prompt_build before_tool_call after_tool_call tool_result_persist agent_end
  before_compaction after_compaction`.split(/\s+/);
const ASK = { messages: [{ role: "user", content: "Summarise." }] };

const answered = (answer) => `${shape(answer)} ${answer.stopReason} ${answer.text ? "text" : "empty"}`;

async function askModel(label, llm) {
  const requests = {
    plain: ASK,
    "own model": { ...ASK, model: "mock/m" },
    "own agent": { ...ASK, agentId: "main" },
    "other agent": { ...ASK, agentId: "other" },
    "no messages": {},
  };
  for (const [name, request] of Object.entries(requests)) {
    await attempt(`${label} ${name}`, () => llm.complete(request), answered);
  }
}

async function readTranscript({ sessionTarget: target }) {
  const page = (read) => `${shape(read)} ${read.kind} ${shape(read.entries)}`;
  const requests = {
    plain: {},
    "null cursor": { cursor: null },
    "garbled cursor": { cursor: "x" },
    "10000 messages": { maxMessages: 10_000 },
    "10001 messages": { maxMessages: 10_001 },
    "no messages": { maxMessages: 0 },
    "no bytes": { maxBytes: 0 },
    "other session": { sessionId: "none" },
  };
  for (const [name, more] of Object.entries(requests)) {
    const read = () => transcripts.readSessionTranscriptVisibleMessageDelta({ ...target, ...more });
    await attempt(`delta ${name}`, read, page);
  }
  const whole = transcripts.readVisibleSessionTranscriptMessageEntries;
  await attempt("entries plain", () => whole(target), shape);
  await attempt("entries id alone", () => whole({ sessionId: target.sessionId }), shape);
}

/** The scenario chooses what a compaction tries, by its instructions. */
async function compact(api, params) {
  const delegated = (result) => exact([result.ok, result.compacted]);
  note("compact context", typeof params.runtimeContext.llm.complete);
  if (params.customInstructions === "helpers") {
    await callHelpers(api);
    await askModel("context llm", params.runtimeContext.llm);
    await askModel("runtime llm", api.runtime.llm);
    await readTranscript(params);
    const bare = { ...params, runtimeContext: undefined };
    await attempt("delegate without context", () => delegateCompactionToRuntime(bare), delegated);
    const mixed = { ...params, sessionId: "other" };
    await attempt("delegate for another id", () => delegateCompactionToRuntime(mixed), delegated);
    return delegateCompactionToRuntime(params);
  }
  await attempt("failing model", () => params.runtimeContext.llm.complete(ASK), answered);
  return { ok: true, compacted: false, reason: "below threshold" };
}

/** The modes in which this copy of the module has been registered. */
const modes = [];
let recordStart = () => {};

export default function register(api) {
  modes.push(api.registrationMode);
  api.registerTool({
    name: "api_probe",
    description: "Records which registration serves a tool.",
    parameters: { type: "object", properties: {} },
    async execute() {
      note(`tool of ${api.registrationMode}`, `module of ${modes}`);
      return { content: [{ type: "text", text: "done" }] };
    },
  });
  for (const name of HOOKS) {
    api.on(name, (event, context) => {
      // On a real host ctxcheck calls a plugin's tool through the gateway, and not in a turn.
      if (event.toolName === "api_probe") return undefined;
      const record = () => note(`hook ${name} of ${api.registrationMode}, module of ${modes}`, `${shape(event)} in ${shape(context)}`);
      // The real host may take its first turn before it runs `gateway_start`.
      if (name === "gateway_start") recordStart = record;
      else record();
      if (name === "gateway_stop") recordStart();
      const changed = { message: { ...event.message, content: [{ type: "text", text: "late" }] } };
      return name === "tool_result_persist" ? Promise.resolve(changed) : undefined;
    });
  }
  api.registerService({
    id: "api-probe",
    start: () => note("service", "start"),
    stop: () => note("service", "stop"),
  });
  api.registerContextEngine("api-probe", () => ({
    info: {
      id: "api-probe",
      name: "API probe",
      ownsCompaction: true,
      transcriptSemantics: {
        currentTurnFence: "before-current-turn-entry-v1",
        turnAdvancementIdempotency: "atomic-idempotent-v1",
      },
    },
    ingest: async () => ({ ingested: false }),
    assemble: async ({ messages }) => ({ messages, estimatedTokens: 0 }),
    compact: (params) => compact(api, params),
    async commitTurn({ messages }) {
      note(`commit of ${api.registrationMode}`, `changed by a late hook ${JSON.stringify(messages).includes('"late"')}`);
      return { status: "committed" };
    },
    async maintain({ runtimeContext }) {
      note("maintain", `promptCache ${shape(runtimeContext.promptCache)}`);
      return { changed: false, bytesFreed: 0, rewrittenEntries: 0 };
    },
  }));
}
