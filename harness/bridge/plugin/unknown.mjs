// Names that we do not know, on a release that is newer than every profile. The release may have them,
// so using one is no fault, and what follows from it is not judged.

import { Unsupplied, report, settings } from "../host.mjs";

/** The keys that JavaScript and common libraries read on any object. */
const PROBES = /^(?:[_$~@].*|\d+|then|toJSON|default|length|nodeType|asymmetricMatch)$/;
/** The names of calls that register something, and return nothing. */
export const REGISTERS = /^(register|on[A-Z])/;

let isLoading = true;
/** @type {string | undefined} */
let firstWhileLoading;

/** @param {string} name */
export function noticeUnknown(name) {
  if (isLoading) firstWhileLoading ??= name.toWellFormed();
  else report({ kind: "unknown", name });
}

/** Returns the first unknown name that the plugin used while it loaded. Later ones are incidents. */
export function finishLoading() {
  isLoading = false;
  return firstWhileLoading;
}

/**
 * Returns what stands in for an unknown member. Each use of it is noticed again.
 * @type {(key: string, name: string) => Function}
 */
function standIn(key, name) {
  noticeUnknown(name);
  function call() {
    noticeUnknown(name);
    if (!REGISTERS.test(key)) throw new Unsupplied(`ctxcheck does not know ${name}`);
  }
  return withUnknown(call, () => name);
}

/**
 * Gives an object a stand-in for each member that it lacks, if the release may have more than we know.
 * `nameOf` returns how the user knows a member, or nothing if the release is known to lack it.
 * @type {<T extends object>(object: T, nameOf: (key: string) => string | undefined) => T}
 */
export function withUnknown(object, nameOf) {
  if (!settings.loader.mayHaveMore) return object;
  /** @type {(key: string | symbol) => string | undefined} */
  const unknownName = (key) =>
    typeof key === "string" && !(key in object) && !PROBES.test(key) ? nameOf(key) : undefined;
  return new Proxy(object, {
    get(_, key) {
      const name = unknownName(key);
      return name ? standIn(String(key), name) : Reflect.get(object, key);
    },
    has(_, key) {
      const name = unknownName(key);
      if (name) noticeUnknown(name);
      return Boolean(name) || key in object;
    },
  });
}
