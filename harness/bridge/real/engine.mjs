// Wraps each engine instance, to record the host's calls to it.

import { METHODS } from "../methods.mjs";
import { plan, settings } from "./plan.mjs";
import { recordCall, recordCallback } from "./record.mjs";

/** @typedef {Record<string, any>} Engine */

/**
 * Serves a turn that the plugin must not see. It does not declare durable commits, so a host that
 * requires them uses its own engine instead.
 */
const STAND_IN = {
  info: { id: "legacy", name: "Stand-in" },
  ingest: async () => ({ ingested: false }),
  assemble: async (/** @type {any} */ { messages }) => ({ messages, estimatedTokens: 0 }),
  compact: async () => ({ ok: true, compacted: false, reason: "below threshold" }),
};

/** The answers to calls that an earlier scenario left in the host's queues. */
const DISMISSALS = /** @type {Record<string, object>} */ ({
  commitTurn: { status: "duplicate" },
  maintain: { changed: false, bytesFreed: 0, rewrittenEntries: 0 },
});

const recorded = new WeakSet();
const advancements = new Set();
let lastInstance = 0;

/** @param {(...args: any[]) => any} factory */
export function recordFactory(factory) {
  /** @param {any[]} args */
  const make = (...args) => {
    if (plan.unseen) return STAND_IN;
    const instance = settings.firstId + ++lastInstance;
    const call = { method: "factory", instance, params: args[0], show: describe };
    const made = recordCall(call, () => factory(...args));
    /** @param {any} engine */
    const wrap = (engine) => (isObject(engine) ? recordEngine(engine, instance, () => make(...args)) : engine);
    return made instanceof Promise ? made.then(wrap) : wrap(made);
  };
  return make;
}

/** @type {(value: unknown) => boolean} */
const isObject = (value) => typeof value === "object" && value !== null;

/** @param {Engine} engine */
const methodsOf = (engine) => METHODS.filter((name) => typeof engine[name] === "function");

/** @param {any} made */
const describe = (made) => (isObject(made) ? { info: made.info, methods: methodsOf(made) } : made);

/**
 * @param {Engine} engine
 * @param {number} instance
 * @param {() => any} makeAnother
 * @returns {Engine}
 */
function recordEngine(engine, instance, makeAnother) {
  /** @type {Engine} */
  const wrapper = {
    get info() {
      return engine.info;
    },
  };
  for (const method of methodsOf(engine)) {
    const invoke = (/** @type {any[]} */ ...args) => {
      const [params] = args;
      if (method in DISMISSALS && plan.retired.includes(params?.sessionId)) return Promise.resolve(DISMISSALS[method]);
      recordCallbacksIn(params?.runtimeContext);
      return recordCall({ method, instance, params }, () => engine[method](...args));
    };
    if (method === "commitTurn") wrapper[method] = withCommitFaults(invoke, makeAnother);
    else if (method === "prepareSubagentSpawn") wrapper[method] = withRollback(invoke, instance);
    else wrapper[method] = invoke;
  }
  return wrapper;
}

/**
 * Wraps the context's callbacks in place, because the host recognises its own context by identity
 * when the engine delegates.
 * @param {any} context
 */
function recordCallbacksIn(context) {
  const callbacks = [
    [context?.llm, "complete", "llm.complete"],
    [context, "rewriteTranscriptEntries", "transcript.rewrite"],
  ];
  for (const [owner, key, name] of callbacks) {
    if (typeof owner?.[key] !== "function" || recorded.has(owner)) continue;
    recorded.add(owner);
    Reflect.set(owner, key, recordCallback(name, owner[key].bind(owner)));
  }
}

/**
 * @param {(params: any) => any} commit
 * @param {() => any} makeAnother
 */
function withCommitFaults(commit, makeAnother) {
  return async (/** @type {any} */ params) => {
    const isRetry = advancements.has(params.advancementKey);
    advancements.add(params.advancementKey);
    switch (isRetry ? undefined : plan.commits[params.admission?.sessionKey]) {
      case "lose-ack":
        await commit(params);
        throw new Error("the commit's acknowledgement was lost");
      case "twice":
        await commit(params);
        return commit(params);
      case "overlap": {
        const other = await makeAnother();
        const answers = [(async () => commit(params))(), other?.commitTurn?.(params)];
        await Promise.allSettled(answers);
        await Promise.allSettled([(async () => other?.dispose?.())()]);
        return answers[0];
      }
      default:
        return commit(params);
    }
  };
}

/**
 * @param {(params: any) => any} prepare
 * @param {number} instance
 */
function withRollback(prepare, instance) {
  return async (/** @type {any} */ params) => {
    const handle = await prepare(params);
    if (typeof handle?.rollback !== "function") return handle;
    const call = { method: "rollback", instance, params: undefined };
    return { ...handle, rollback: () => recordCall(call, () => handle.rollback()) };
  };
}
