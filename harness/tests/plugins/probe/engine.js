// One instance of the probe. The SDK is imported on use, since older hosts lack parts of it.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

import { assemblies } from "./assemblies.js";

const core = () => import("openclaw/plugin-sdk/core");
const transcripts = () => import("openclaw/plugin-sdk/session-transcript-runtime");
const committed = new Set();

const claim = (more) => ({
  ok: true,
  compacted: true,
  result: { summary: "probe summary", tokensBefore: 1000, tokensAfter: 100, ...more },
});
const compactions = {
  claim: () => claim(),
  noop: () => ({ ok: true, compacted: false, reason: "probe no-op" }),
  rotate: () => claim({ sessionId: randomUUID() }),
  delegate: async (params) => (await core()).delegateCompactionToRuntime(params),
};

const targetOf = ({ sessionTarget, sessionId, sessionKey }) => sessionTarget ?? { sessionId, sessionKey };
const readAll = async (params) =>
  (await transcripts()).readVisibleSessionTranscriptMessageEntries(targetOf(params));

async function rewriteFirst(params, role) {
  const { entryId, message } = (await readAll(params)).find((entry) => entry.message.role === role);
  const content = role === "user" ? "probe rewrite" : [{ type: "text", text: "probe rewrite" }];
  const replacements = [{ entryId, message: { ...message, content } }];
  return params.runtimeContext.rewriteTranscriptEntries({ replacements });
}

function methodsOf(setup) {
  return {
    bootstrap: () => ({ bootstrapped: true }),
    ingest: () => ({ ingested: true }),
    ingestBatch: ({ messages }) => ({ ingestedCount: messages.length }),
    afterTurn() {},
    async assemble(params) {
      const result = assemblies[setup.assemble ?? "pass"](params);
      if (setup.memory) result.systemPromptAddition = (await core()).buildMemorySystemPromptAddition(params);
      return result && { ...result, ...setup.assembleExtra };
    },
    commitTurn({ advancementKey }) {
      const status = committed.has(advancementKey) ? "duplicate" : "committed";
      committed.add(advancementKey);
      return { status };
    },
    compact: compactions[setup.compact ?? "claim"],
    async maintain(params) {
      if (setup.llm) await params.runtimeContext.llm.complete({ messages: [{ role: "user", content: "probe" }] });
      if (setup.rewrite) return rewriteFirst(params, setup.rewrite === "result" ? "toolResult" : "user");
      return { changed: false, bytesFreed: 0, rewrittenEntries: 0 };
    },
    prepareSubagentSpawn: () => ({ rollback() {} }),
    onSubagentEnded() {},
    dispose() {},
  };
}

function withFaults(name, method, setup) {
  return async (params) => {
    const nth = (setup.calls[name] = (setup.calls[name] ?? 0) + 1);
    const planned = setup.fault?.[name];
    const fault = planned && (planned.on?.includes(nth) ?? true) ? planned : {};
    if (setup.delta?.includes(name)) {
      await (await transcripts()).readSessionTranscriptVisibleMessageDelta(targetOf(params));
    }
    if (setup.read?.includes(name)) await readAll(params);
    if (fault.awaitAbort && !params.abortSignal.aborted) await once(params.abortSignal, "abort");
    if (fault.sleep) await sleep(fault.sleep);
    if (setup.logs?.includes(name)) console.log(`probe finished ${name}`);
    if (fault.exit) process.exit(1);
    if (fault.throw) throw new Error(`probe: ${name}`);
    return "result" in fault ? (fault.result ?? undefined) : method(params);
  };
}

export function makeEngine(setup) {
  if (setup.factory === "throw") throw new Error("probe: factory");
  if (setup.factory === "null") return null;
  const isDurable = setup.durable ?? true;
  const semantics = {
    currentTurnFence: "before-current-turn-entry-v1",
    turnAdvancementIdempotency: "atomic-idempotent-v1",
  };
  const info = {
    id: "probe",
    name: "Probe",
    ownsCompaction: setup.owning ?? true,
    transcriptSemantics: isDurable ? semantics : null,
    ...setup.info,
  };
  const omitted = [...(setup.omit ?? []), ...(isDurable ? [] : ["commitTurn"])];
  const methods = Object.entries(methodsOf(setup)).filter(([name]) => !omitted.includes(name));
  return {
    info: Object.fromEntries(Object.entries(info).filter(([, value]) => value !== null)),
    ...Object.fromEntries(methods.map(([name, method]) => [name, withFaults(name, method, setup)])),
  };
}
