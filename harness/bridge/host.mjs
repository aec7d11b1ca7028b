// The bridge's interface to the host: settings, callbacks and incident reporting.

import { AsyncLocalStorage } from "node:async_hooks";

import { Encoder, decode } from "./values.mjs";
import { ask, notify } from "./wire.mjs";

/**
 * @typedef {object} Settings The parameters of `initialize`.
 * @property {Plugin} plugin
 * @property {string} hostVersion
 * @property {Record<string, any>} config
 * @property {unknown} options
 * @property {{ scratch: string, home: string, state: string, workspace: string }} folders
 * @property {string[]} writable the files and folders that the plugin may write to
 * @property {Loader} loader
 * @property {Record<string, any>} api the names on the real host's `api`
 * @property {import("./guard/network.mjs").Network} network
 * @property {number} frameLimit
 * @property {boolean} probes
 * @property {boolean} trails whether the probes record what each call did
 * @property {boolean} countsFunctions
 * @property {boolean} describesTools
 * @property {boolean} inspect
 * @property {number} now the virtual time at the start
 * @property {string} [seed] absent if the plugin may reach real services, and needs true randomness
 * @property {import("./simulation/faults.mjs").Fault} [fault]
 *
 * @typedef {{ id: string, file: string }} Entry
 *
 * @typedef {object} Plugin
 * @property {string} id
 * @property {string} name
 * @property {string} [version]
 * @property {string} [description]
 * @property {string} root the folder of its copy
 * @property {string} mirror the folder that holds that copy, under the original's full path
 * @property {Entry[]} entries
 * @property {string[]} tools
 * @property {string[]} kinds
 * @property {string[] | null} allowedOptions the names in its schema, or null if others are allowed
 * @property {boolean} isGuessed whether its manifest is unusable, so that nothing is held against it
 * @property {boolean} hasDefaults whether its schema has default values
 * @property {boolean} isInMemorySlot
 *
 * @typedef {object} Loader How this release loads a plugin.
 * @property {boolean} strict whether `register` must be synchronous, and names must be declared
 * @property {boolean} activate whether `activate` is accepted instead of `register`
 * @property {boolean} receiver whether `register` is called as a method
 * @property {"always" | "entry" | "first" | "never"} native when JavaScript follows Node's rules
 * @property {boolean} captures whether each registration runs from a new copy of the package alone
 * @property {boolean} registersOnReload whether a restart within the process calls `register` again
 * @property {boolean} freezesConfig
 * @property {boolean} skipsNamelessServices
 * @property {boolean} discovery whether a read-only registration follows the full one
 * @property {boolean} discoveryServesTurns whether a turn's hooks come from the read-only one
 * @property {boolean} mayHaveMore whether the release is too new for us to know all its names
 * @property {string[]} hooks
 * @property {Record<string, string>} blockedHooks the setting that each blocked hook needs
 *
 * @typedef {object} Task What the running code was started for.
 * @property {number} [request] the id of the request that carried the call
 * @property {number} [call] the host's own id for the call
 * @property {string} [method]
 * @property {number} [answeredAt]
 * @property {string} [memory]
 * @property {boolean} [isDiscovery]
 * @property {(params: any, result: unknown) => void} [onAnswer]
 */

export const settings = /** @type {Settings} */ ({});

/** @type {AsyncLocalStorage<Task>} */
export const task = new AsyncLocalStorage();

const { uptime } = process;

/** Returns the real time since the process started, in milliseconds. */
export const now = () => uptime() * 1000;

/** Returns the id of the request whose call caused the running code, or null if none did. */
export const during = () => task.getStore()?.request ?? null;

/** @type {Set<string>} */
const reported = new Set();

/**
 * Reports an incident to the host, at most once for each call that causes it.
 * @param {{ kind: string } & Record<string, unknown>} incident with `during: undefined` if the
 *   call is not known
 */
export function report(incident) {
  const text = JSON.stringify({ during: during(), ...incident }, (_, value) =>
    typeof value === "string" ? value.toWellFormed() : value,
  );
  if (reported.has(text)) return;
  reported.add(text);
  notify("incident", JSON.parse(text));
}

export function forgetIncidents() {
  reported.clear();
}

export class Unsupplied extends Error {}

/**
 * Returns a stub for a function of the real host that ctxcheck does not supply.
 * @param {string} name
 */
export function unsupplied(name) {
  return function () {
    report({ kind: "unsupplied", name });
    throw new Unsupplied(`ctxcheck does not supply ${name}`);
  };
}

/**
 * Returns a function that calls the host's callback of this name.
 * @type {(name: string) => (params?: any) => Promise<any>}
 */
export function callback(name) {
  return async (params) => {
    const signal = name === "llm.complete" ? params?.signal : undefined;
    signal?.throwIfAborted();
    const value = new Encoder(settings.frameLimit, settings.config).encode(params);
    const answer = ask(name, { during: during(), params: value });
    return decode(await (signal ? unlessAborted(answer, signal) : answer).catch(withCode));
  };
}

/**
 * Rethrows an error. If its message starts with an error code, moves that to the `code` field.
 * @param {any} error
 */
function withCode(error) {
  const [, code, message] = /^([A-Z]+_[A-Z_]+): (.*)/s.exec(error?.message) ?? [];
  throw code ? Object.assign(new Error(message), { code }) : error;
}

/** @type {(answer: Promise<unknown>, signal: AbortSignal) => Promise<unknown>} */
function unlessAborted(answer, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort, { once: true });
    answer.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
