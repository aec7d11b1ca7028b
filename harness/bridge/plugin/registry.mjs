// Stores what a plugin registered, and runs its hooks and tools as the host does.

import { summarise } from "../errors.mjs";
import { settings } from "../host.mjs";
import { log } from "../output.mjs";
import { Encoder } from "../values.mjs";

/** @typedef {{ cause: string, message: string, help: string }} Refusal */

export class Registry {
  /** @type {Map<string, Function>} */
  engines = new Map();
  /** @type {{ names: string[], make: (context: object) => any }[]} */
  tools = [];
  /** Each tool's description and parameters, by its name. @type {Record<string, unknown>} */
  toolDefinitions = {};
  /** @type {{ name: string, handler: Function, priority: number }[]} */
  hooks = [];
  /** @type {{ id: string, start?: Function, stop?: Function }[]} */
  services = [];
  /** @type {Function[]} */
  disposers = [];
  /** @type {Refusal[]} */
  dropped = [];
  /** The faults of the manifest that the plugin was registered in spite of. @type {Refusal[]} */
  mended = [];
  lifetime = new AbortController();

  /** Forgets all that was registered. */
  clear() {
    Object.assign(this, new Registry());
  }

  /** @type {(cause: string, message: string, help: string) => void} */
  drop(cause, message, help) {
    if (!this.dropped.some((known) => known.message === message)) {
      this.dropped.push({ cause, message: message.toWellFormed(), help: help.toWellFormed() });
    }
  }
}

/** The full registration. */
export const registry = new Registry();
/** The second, read-only registration, on a host that makes one. */
export const discovered = new Registry();

/** The hooks that run in an agent's turn or in a compaction, and not in the gateway itself. */
const TURN_HOOKS = /^(agent_|before_(?!reset)|after_|tool_result_)/;

/**
 * Returns the registration whose handlers the host runs for a hook.
 * @param {string} hook
 */
export const ownerOf = (hook) =>
  settings.loader.discoveryServesTurns && TURN_HOOKS.test(hook) ? discovered : registry;

/**
 * Runs a hook's handlers. One handler's error does not stop the others, and is thrown only if no
 * handler returned a result.
 * @type {(name: string, event: unknown, context: unknown) => Promise<unknown[]>}
 */
export async function runHook(name, event, context) {
  const hooks = ownerOf(name).hooks.filter((hook) => hook.name === name);
  const results = [];
  const errors = [];
  for (const { handler } of hooks.sort((a, b) => b.priority - a.priority)) {
    try {
      const result = handler(event, context);
      // The host does not wait for this hook, and ignores a promise.
      const isIgnored = name === "tool_result_persist" && typeof result?.then === "function";
      if (isIgnored) result.then(undefined, () => {});
      results.push(isIgnored ? undefined : await result);
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0 && results.every((result) => result === undefined)) throw errors[0];
  for (const error of errors) log(`a ${name} handler failed: ${summarise(error)}`);
  return results;
}

/**
 * Creates the tools that one `registerTool` call offers.
 * @type {(tool: Registry["tools"][number], context?: object) => any[]}
 */
function makeTools({ make }, context) {
  const { config, folders } = settings;
  const base = { config, runtimeConfig: config, workspaceDir: folders.workspace, agentId: "main" };
  return [make({ ...base, assertInvocationCurrent() {}, ...context })].flat().filter(Boolean);
}

/**
 * Runs a tool's factory to learn the names that were not given and, on request, the definitions
 * that a provider would get.
 * @param {Registry["tools"][number]} offer
 */
export function inspectTools(offer) {
  const tools = makeTools(offer);
  if (offer.names.length === 0) offer.names = tools.map(({ name }) => String(name));
  for (const { name, description, parameters } of settings.describesTools ? tools : []) {
    const sent = JSON.parse(JSON.stringify({ [name]: { description, parameters } }));
    Object.assign(registry.toolDefinitions, new Encoder(settings.frameLimit).encode(sent));
  }
}

let lastToolCall = 0;

/** @type {(name: string, args: unknown, context?: object) => Promise<unknown>} */
export async function runTool(name, args, context) {
  const offers = registry.tools.filter(({ names }) => names.includes(name));
  const tool = offers
    .flatMap((offer) => makeTools(offer, context))
    .find((made) => made.name === name);
  if (!tool) throw new Error(`the plugin offers no tool named "${name}"`);
  return tool.execute(`tool_${++lastToolCall}`, args, new AbortController().signal, () => {});
}
