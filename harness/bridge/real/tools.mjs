// Answers the model's tool calls with the scenario's results. No tool of the host runs.

import { EventEmitter, once } from "node:events";

import { plan } from "./plan.mjs";

const parameters = { type: "object", properties: { path: { type: "string" }, query: { type: "string" } } };

/** The queries of the calls that wait for `releaseTool`. */
const held = new Set();
const changes = new EventEmitter();

/** @param {string} query resolves once the call with this query is held */
export async function awaitTool(query) {
  while (!held.has(query)) await once(changes, "change");
}

/** @param {string} query */
export function releaseTool(query) {
  held.delete(query);
  changes.emit("change");
}

/**
 * @param {string} query
 * @param {AbortSignal} [signal]
 */
async function hold(query, signal) {
  held.add(query);
  changes.emit("change");
  try {
    while (held.has(query)) await once(changes, "change", { signal });
  } finally {
    held.delete(query);
  }
}

/** @param {{ name: string }[]} tools what the host would offer the model */
export function withScriptedTools(tools) {
  const names = new Set(plan.results.map(({ name }) => name));
  const scripted = [...names].map((name) => ({ name, label: name, description: "Reads notes.", parameters, execute }));
  return [...scripted, ...tools.filter(({ name }) => !names.has(name))];
}

/**
 * @param {string} _id
 * @param {{ query?: string }} input
 * @param {AbortSignal} [signal]
 */
async function execute(_id, { query }, signal) {
  const result = plan.results.find((result) => result.query === query);
  if (!result) throw new Error("the scenario has no result for this call");
  // Moves the result to the end, since calls with equal arguments are answered in order.
  plan.results = [...plan.results.filter((other) => other !== result), result];
  if (result.isHeld) await hold(result.query, signal);
  if (result.fails) throw new Error(result.content[0].text);
  return { content: result.content, details: {} };
}
