// Reports one call into the plugin, or one call back into the host.

import { Encoder } from "../values.mjs";
import { inPlugin, report } from "./link.mjs";
import { settings } from "./plan.mjs";
import { thrown } from "./thrown.mjs";

/** The keys under which the host passes more parameters. */
const NESTED = ["runtimeContext", "legacyParams", "legacyCompactionParams", "context"];
let lastCall = 0;
const nextId = () => settings.firstId + ++lastCall;

/** @param {unknown} value */
const encode = (value) => new Encoder(Infinity).encode(value);

/**
 * Runs `work` and passes its outcome to `returned` or `threw`. A synchronous result stays
 * synchronous, as some hooks require.
 * @param {() => any} work
 * @param {(value: any) => void} returned
 * @param {(error: unknown) => void} threw
 */
function watch(work, returned, threw) {
  let result;
  try {
    result = work();
  } catch (error) {
    threw(error);
    throw error;
  }
  if (typeof result?.then !== "function") {
    returned(result);
    return result;
  }
  return Promise.resolve(result).then(
    (value) => (returned(value), value),
    (error) => (threw(error), Promise.reject(error)),
  );
}

/**
 * @param {{ method: string, instance?: number, params: any, show?: (value: any) => unknown }} call
 * @param {() => any} work
 */
export function recordCall({ method, instance, params, show = (value) => value }, work) {
  const id = nextId();
  const messages = Array.isArray(params?.messages) ? [...params.messages] : [];
  const before = messages.map((message) => encode(message));
  report("call", { id, instance, method, params: encodeParams(params) });

  const aborted = () => report("aborted", { id });
  params?.abortSignal?.addEventListener("abort", aborted);
  const began = performance.now();
  /** @param {object} answer */
  const settled = (answer) => {
    params?.abortSignal?.removeEventListener("abort", aborted);
    const edits = messages
      .map((message, index) => [before[index], encode(message)])
      .filter(([old, now]) => JSON.stringify(old) !== JSON.stringify(now));
    report("answer", { id, answer, edits, millis: performance.now() - began });
  };
  return watch(
    () => inPlugin.run({ call: id }, work),
    (value) => settled({ Ok: encode(show(value)) }),
    (error) => settled({ Err: thrown(error) }),
  );
}

/**
 * Wraps a function of the host, so that each call from the plugin is reported.
 * @param {string} name
 * @param {(...args: any[]) => any} callback
 */
export function recordCallback(name, callback) {
  /** @param {any[]} args */
  return (...args) => {
    const caller = inPlugin.getStore();
    if (!caller) return callback(...args);
    const id = nextId();
    report("callback", { id, name, during: caller.call, params: encodeParams(args[0]) });
    return watch(
      () => inPlugin.run(undefined, callback, ...args),
      (value) => report("callback-answer", { id, answer: { Ok: encode(value) } }),
      (error) => report("callback-answer", { id, answer: { Err: withCode(thrown(error), error) } }),
    );
  };
}

/**
 * Starts the message with the error's code, as the modelled host does.
 * @type {(described: { message: string }, error: any) => object}
 */
const withCode = (described, error) =>
  error?.code ? { ...described, message: `${error.code}: ${described.message}` } : described;

/**
 * Encodes parameters as the modelled host does, with tags for the configuration and the signal.
 * @param {any} params
 * @returns {any}
 */
function encodeParams(params) {
  if (!params || typeof params !== "object") return encode(params);
  const fields = Object.entries(params).map(([key, value]) => {
    if (value && key === "config") return [key, { $js: "config" }];
    if (value && key === "abortSignal") return [key, { $js: "abort-signal" }];
    return [key, NESTED.includes(key) ? encodeParams(value) : encode(value)];
  });
  return Object.fromEntries(fields);
}
