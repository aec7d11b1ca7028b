// What a registration gave the host, and how the host runs its hooks and tools.

import { summarise } from "../errors.mjs";
import { settings } from "../host.mjs";
import { log } from "../output.mjs";

/** @typedef {{ cause: string, message: string, help: string }} Refusal */

export class Registry {
  /** @type {Map<string, Function>} */
  engines = new Map();
  /** @type {{ names: string[], make: (context: object) => any }[]} */
  tools = [];
  /** @type {{ name: string, handler: Function, priority: number }[]} */
  hooks = [];
  /** @type {{ id: string, start?: Function, stop?: Function }[]} */
  services = [];
  /** @type {Function[]} */
  disposers = [];
  /** @type {Refusal[]} */
  dropped = [];
  lifetime = new AbortController();
  /** Whether `register` has returned, on a host that takes nothing after that. */
  isClosed = false;

  /** @type {(cause: string, message: string, help: string) => void} */
  drop(cause, message, help) {
    if (!this.dropped.some((known) => known.message === message)) {
      this.dropped.push({ cause, message: message.toWellFormed(), help: help.toWellFormed() });
    }
  }
}

/** The full registration. */
export const registry = new Registry();

/**
 * One handler's failure does not stop the others. It is thrown only if none gave a result.
 * @type {(name: string, event: unknown, context: unknown) => Promise<unknown[]>}
 */
export async function runHook(name, event, context) {
  const hooks = registry.hooks.filter((hook) => hook.name === name);
  const results = [];
  const errors = [];
  for (const { handler } of hooks.sort((a, b) => b.priority - a.priority)) {
    try {
      results.push(await handler(event, context));
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0 && results.every((result) => result === undefined)) throw errors[0];
  for (const error of errors) log(`a ${name} handler failed: ${summarise(error)}`);
  return results;
}

/**
 * The tools that one registration offers.
 * @type {(tool: Registry["tools"][number], context?: object) => any[]}
 */
export function makeTools({ make }, context) {
  const { config, folders } = settings;
  const base = { config, runtimeConfig: config, workspaceDir: folders.workspace, agentId: "main" };
  return [make({ ...base, assertInvocationCurrent() {}, ...context })].flat().filter(Boolean);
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
