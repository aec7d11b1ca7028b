// Wraps the plugin's `register`, so that whatever it registers is recorded.

import { recordFactory } from "./engine.mjs";
import { inPlugin, report } from "./link.mjs";
import { settings } from "./plan.mjs";
import { recordCall, recordCallback } from "./record.mjs";

/** @typedef {Record<"engines" | "tools" | "hooks", string[]>} Names */

/** @param {(api: any) => unknown} register the function of any plugin that the host loads */
export function recordRegister(register) {
  return (/** @type {any} */ api) => {
    if (api.id !== settings.plugin.id) return register(api);
    /** @type {Names} */
    const names = { engines: [], tools: [], hooks: [] };
    const result = inPlugin.run({}, register, recordApi(api, names));
    // The host either refuses an async `register`, or ignores what it registers later.
    const isRefused = result instanceof Promise && "registrationMode" in api;
    if ((api.registrationMode ?? "full") === "full" && !isRefused) report("registered", names);
    return result;
  };
}

/**
 * @param {any} api
 * @param {Names} registered
 */
function recordApi(api, registered) {
  /** @type {Record<string, (...args: any[]) => any[]>} */
  const recordArguments = {
    registerContextEngine(id, factory) {
      registered.engines.push(String(id));
      return [id, typeof factory === "function" ? recordFactory(factory) : factory];
    },
    on(name, handler, ...rest) {
      registered.hooks.push(String(name));
      return [name, recordHook(name, handler), ...rest];
    },
    registerTool(tool, options) {
      const names = typeof tool === "function" ? (options?.names ?? [options?.name]) : [tool?.name];
      registered.tools.push(...names.filter(Boolean).map(String));
      const make = (/** @type {any} */ context) => recordTool(tool(context), context);
      return [typeof tool === "function" ? make : recordTool(tool, {}), options];
    },
    registerService: (service) => [overlay(service, { start: own(service, "start"), stop: own(service, "stop") })],
  };
  /** @type {Record<string, unknown>} */
  const members = {};
  for (const [name, edit] of Object.entries(recordArguments)) {
    members[name] = (/** @type {any[]} */ ...args) => inPlugin.run(undefined, api[name], ...edit(...args));
  }
  const { runtime } = api;
  if (runtime && "llm" in runtime) {
    const complete = recordCallback("llm.complete", (params) => runtime.llm.complete(params));
    members.runtime = overlay(runtime, { llm: overlay(runtime.llm, { complete }) });
  }
  return overlay(api, members);
}

/**
 * @param {string} name
 * @param {(event: any, context: any) => unknown} handler
 */
function recordHook(name, handler) {
  return (/** @type {any} */ event, /** @type {any} */ context) => {
    const { messages, ...rest } = event ?? {};
    const params = { name, event: rest, context, ...(messages && { messages }) };
    const call = { method: "hook", params, show: (/** @type {unknown} */ result) => [result] };
    return recordCall(call, () => handler(event, context));
  };
}

/**
 * @param {any} tool
 * @param {object} context
 * @returns {any}
 */
function recordTool(tool, context) {
  if (Array.isArray(tool)) return tool.map((each) => recordTool(each, context));
  if (typeof tool?.execute !== "function") return tool;
  const execute = (/** @type {any[]} */ ...args) => {
    const params = { name: tool.name, arguments: args[1], context };
    return recordCall({ method: "tool", params }, () => tool.execute(...args));
  };
  return overlay(tool, { execute });
}

/**
 * Wraps an object's method, if it exists, so that it counts as the plugin's code when it runs.
 * @param {any} object
 * @param {string} key
 */
function own(object, key) {
  return object[key] && ((/** @type {any[]} */ ...args) => inPlugin.run({}, () => object[key](...args)));
}

/**
 * Returns a view of `base` with some members replaced. The others are still read lazily, and `base`
 * may be frozen.
 * @param {any} base
 * @param {Record<PropertyKey, unknown>} members
 */
function overlay(base, members) {
  const get = (/** @type {PropertyKey} */ key) => (Object.hasOwn(members, key) ? members[key] : base[key]);
  return new Proxy(
    {},
    {
      get: (_, key) => get(key),
      has: (_, key) => key in base,
      ownKeys: () => Reflect.ownKeys(base),
      getOwnPropertyDescriptor: (_, key) =>
        Object.hasOwn(base, key) ? { value: get(key), configurable: true, enumerable: true, writable: true } : undefined,
    },
  );
}
