// Reports each option that the plugin reads, but that its schema does not allow users to set.

import threads from "node:worker_threads";

import { report } from "../host.mjs";

/**
 * Ignored keys: those that JavaScript and common libraries read on any object, and those of the
 * enclosing config entry.
 */
const PROBES = /^(?:[_$~@].*|\d+|then|toJSON|length|config|enabled|nodeType|asymmetricMatch)$/;

/** The original object behind each proxy. @type {WeakMap<object, object>} */
const originals = new WeakMap();
let canClone = false;

/**
 * Returns `value` with each options proxy replaced by its original, since proxies cannot be cloned.
 * @type {(value: any, depth?: number) => any}
 */
function unwatched(value, depth = 4) {
  if (originals.has(value)) return originals.get(value);
  if (depth === 0 || !value || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const entries = Object.entries(value).map(([key, field]) => [key, unwatched(field, depth - 1)]);
  return entries.every(([key, field]) => field === value[key]) ? value : Object.fromEntries(entries);
}

function keepCloningPossible() {
  const clone = structuredClone;
  globalThis.structuredClone = (value, options) => clone(unwatched(value), options);
  threads.Worker = class Worker extends threads.Worker {
    /**
     * @param {string | URL} script
     * @param {threads.WorkerOptions} [options]
     */
    constructor(script, options) {
      super(script, unwatched(options));
    }

    /** @type {threads.Worker["postMessage"]} */
    postMessage(value, transfers) {
      super.postMessage(unwatched(value), transfers);
    }
  };
  canClone = true;
}

/** @type {<T>(options: T, allowed: string[] | null) => T} `allowed` is null for an open schema. */
export function watchOptions(options, allowed) {
  if (!allowed || typeof options !== "object" || !options) return options;
  if (!canClone) keepCloningPossible();
  const watched = new Proxy(options, {
    get(target, name) {
      const isUnknown = typeof name === "string" && !(name in target) && !allowed.includes(name);
      if (isUnknown && !PROBES.test(name)) report({ kind: "undeclared-option", name, during: null });
      return Reflect.get(target, name);
    },
  });
  originals.set(watched, options);
  return watched;
}
