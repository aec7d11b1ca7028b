// Carries out the host's calls: the factory, an instance's methods, hooks and tools.

import { describe } from "./errors.mjs";
import { checkLoop, resetLoop } from "./guard/loop.mjs";
import { callback, now, settings, task, unsupplied } from "./host.mjs";
import { Exchange, Holdings, Store, isUnchanged } from "./messages.mjs";
import { METHODS } from "./methods.mjs";
import { registry, runHook, runTool } from "./plugin/registry.mjs";
import { forgetSessions, noteSession } from "./plugin/sessions.mjs";
import { setTime } from "./simulation/clock.mjs";
import { Encoder, TooLarge, copy, decode } from "./values.mjs";
import { send } from "./wire.mjs";

const THREW = -32000;
const TOO_LARGE = -32001;
const CALLBACKS = [
  "llm.complete",
  "compaction.delegate",
  "transcript.read",
  "transcript.delta",
  "transcript.rewrite",
];
const INFO = [
  "id",
  "name",
  "version",
  "ownsCompaction",
  "turnMaintenanceMode",
  "transcriptSemantics",
  "acceptedHostParams",
  "hostRequirements",
];

/**
 * @typedef {{ engine: any, holdings: Holdings, preparation?: any }} Instance
 * @typedef {{ call: number, now: number, instance?: number, engine?: string, memory?: string, params: unknown, define?: Record<string, unknown>, messages?: number[] }} Request
 */

let store = new Store();
/** @type {Map<number | undefined, Instance>} */
let instances = new Map();
/** @type {Map<number, AbortController>} */
const controllers = new Map();

export function forget() {
  store = new Store();
  instances = new Map();
  forgetSessions();
}

/**
 * Frees the messages that an instance was given. The host may still call the instance.
 * @param {number} id
 */
export function release(id) {
  const instance = instances.get(id);
  if (instance) instance.holdings = new Holdings();
}

/** @param {number} id */
export function abort(id) {
  controllers.get(id)?.abort();
}

/** @type {(id: number, method: string, request: Request) => Promise<void>} */
export async function call(id, method, request) {
  setTime(request.now);
  const instance = instances.get(request.instance);
  const encoder = new Encoder(settings.frameLimit, settings.config);
  const exchange = new Exchange(store, instance?.holdings ?? new Holdings(), encoder);
  const params = decode(request.params, (tagged) => decodeTagged(id, tagged));
  const single = method === "ingest" ? params?.message : undefined;
  const singleBefore = copy(single);
  noteSession(instance ? params : params?.context);
  if (request.define) store.define(request.define);
  if (request.messages) {
    (method === "hook" ? (params.event ??= {}) : params).messages = exchange.give(request.messages);
  }

  /** @type {import("./host.mjs").Task} */
  const current = { request: id, call: request.call, method, memory: request.memory };
  let result, thrown;
  resetLoop();
  try {
    result = await task.run(current, perform, method, request, instance, params);
  } catch (error) {
    thrown = describe(error);
  }
  checkLoop();
  current.answeredAt = now();
  current.onAnswer?.(params, result);
  controllers.delete(id);

  try {
    const edits = exchange.edits();
    const edited = isUnchanged(single, singleBefore, encoder) ? undefined : encoder.encode(single);
    const outcome =
      thrown ?? (method === "factory" ? describeEngine(result, encoder) : split(result, exchange));
    const body = { ...outcome, edits, edited, define: exchange.definitions };
    send(
      thrown
        ? { id, error: { code: THREW, message: thrown.message, data: body } }
        : { id, result: body },
    );
  } catch (error) {
    if (!(error instanceof TooLarge)) throw error;
    send({ id, error: { code: TOO_LARGE, message: "the answer is too large" } });
  }
  resetLoop();
}

/** @type {(id: number, tagged: any) => unknown} */
function decodeTagged(id, { $js: tag, name }) {
  if (tag === "config") return settings.config;
  if (tag === "function") return CALLBACKS.includes(name) ? callback(name) : unsupplied(name);
  if (tag !== "abort-signal") return undefined;
  if (!controllers.has(id)) controllers.set(id, new AbortController());
  return controllers.get(id)?.signal;
}

/**
 * @type {(method: string, request: Request, instance: Instance | undefined, params: any) =>
 *   Promise<unknown>}
 */
async function perform(method, request, instance, params) {
  const args = params === undefined ? [] : [params];
  if (method === "hook") return runHook(params.name, params.event, params.context);
  if (method === "tool") return runTool(params.name, params.arguments, params.context);
  if (method === "factory") {
    const factory = registry.engines.get(request.engine ?? "");
    if (!factory) throw new Error(`no context engine is registered as "${request.engine}"`);
    const engine = await factory(...args);
    instances.set(request.instance, { engine, holdings: new Holdings() });
    return engine;
  }
  if (method === "rollback") return instance?.preparation?.rollback();
  if (typeof instance?.engine?.[method] !== "function") {
    throw new TypeError(`engine.${method} is not a function`);
  }
  const result = await instance.engine[method](...args);
  if (method === "prepareSubagentSpawn") instance.preparation = result;
  return result;
}

/**
 * Returns the result of `read`, or `undefined` if one of the plugin's getters throws.
 * @type {<T>(read: () => T) => T | undefined}
 */
function attempt(read) {
  try {
    return read();
  } catch (error) {
    if (error instanceof TooLarge) throw error;
    return undefined;
  }
}

/**
 * Returns an instance as the host sees it: its `info` and the names of its methods.
 * @type {(engine: any, encoder: Encoder) => object}
 */
function describeEngine(engine, encoder) {
  if (typeof engine !== "object" || engine === null) return { value: encoder.encode(engine) };
  const methods = METHODS.filter((name) => attempt(() => typeof engine[name] === "function"));
  const info = attempt(() => {
    const { info } = engine;
    const keys = new Set([...Object.keys(info), ...INFO.filter((key) => key in info)]);
    return encoder.members(info, [...keys]);
  });
  return { value: { info: info ?? encoder.member(engine, "info"), methods } };
}

/**
 * Encodes a result, with its `messages` separated from its other fields.
 * @type {(result: any, exchange: Exchange) => object}
 */
function split(result, exchange) {
  const parts = attempt(() => {
    const messages = result?.messages;
    if (!Array.isArray(messages) || Array.isArray(result)) return undefined;
    const keys = Object.keys(result).filter((key) => key !== "messages");
    return { value: exchange.encoder.members(result, keys), messages: exchange.take(messages) };
  });
  return parts ?? { value: exchange.encoder.member([result], 0) };
}
