// Distinguishes a broken plugin from one that only needs the newer Node on which OpenClaw runs.

import { isBuiltin } from "node:module";

import { report } from "../host.mjs";

const NEWER_MODULES = ["node:sqlite", "node:sea"];
const NEWER_FEATURES =
  /\b(WebSocket|navigator|Iterator|Float16Array|URLPattern|(?:Async)?DisposableStack) is not defined|((?:Promise\.(?:withResolvers|try)|(?:Object|Map)\.groupBy|Array\.fromAsync|RegExp\.escape|Error\.isError|URL\.parse|\.(?:union|intersection|difference|symmetricDifference|isSubsetOf|isSupersetOf|isDisjointFrom|globSync)|\.(?:keys|values|entries)\(\.\.\.\)\.(?:map|filter|take|drop|toArray|reduce|some|every|find|flatMap|forEach))) is not a function/;

export const isOldNode = Number.parseInt(process.versions.node) < 24;

/** The first feature that the plugin needed and this Node lacks. @type {string | undefined} */
export let lacking;

/** @param {string} feature */
export function reportMissingFeature(feature) {
  lacking ??= feature;
  report({
    kind: "unsupplied",
    name: `${feature} on Node ${process.versions.node} (put Node 24 first on the PATH)`,
  });
}

/** @param {string} specifier */
export function noticeNewerModule(specifier) {
  if (NEWER_MODULES.includes(specifier) && !isBuiltin(specifier)) reportMissingFeature(specifier);
}

/** @param {string} message the message of an error that the plugin did not catch */
export function noticeOldNode(message) {
  const [, global, method] = (isOldNode && NEWER_FEATURES.exec(message)) || [];
  if (global ?? method) reportMissingFeature(global ?? method);
  if (message.includes("NODE_MODULE_VERSION")) {
    lacking ??= "a native addon that was built for another version";
    report({
      kind: "unsupplied",
      name: "the version of Node for which a native addon was built (run `npm rebuild`)",
    });
  }
}
