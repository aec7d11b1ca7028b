// Wraps a few functions of the host as its modules load. No file of the host is changed.

import module from "node:module";
import { tmpdir } from "node:os";

import { report } from "./link.mjs";
import { plan } from "./plan.mjs";
import { recordRegister } from "./plugin.mjs";
import { recordCallback } from "./record.mjs";
import { withScriptedTools } from "./tools.mjs";

/** @typedef {(...args: any[]) => any} HostFunction */

const SHORT_TIMEOUT_MILLIS = 2_000;
const noted = new WeakSet();

/** @type {Record<string, (original: HostFunction) => HostFunction>} */
export const taps = {
  resolvePluginModuleExport: (original) => (exported) => {
    const found = original(exported);
    return typeof found.register === "function" ? { ...found, register: recordRegister(found.register) } : found;
  },
  delegateCompactionToRuntime: (original) => recordCallback("compaction.delegate", original),
  readVisibleSessionTranscriptMessageEntries: (original) => recordCallback("transcript.read", original),
  readSessionTranscriptVisibleMessageDelta: (original) => recordCallback("transcript.delta", original),
  resolveCompactionTimeoutMs: (original) => (config) => (plan.timesOut ? SHORT_TIMEOUT_MILLIS : original(config)),
  // The original returns the folder of the user's own OpenClaw, whatever the environment says.
  resolvePreferredOpenClawTmpDir: () => tmpdir,
  compactEmbeddedPiSessionDirect: noteCompaction,
  compactEmbeddedAgentSessionDirect: noteCompaction,
  createOpenClawCodingTools: scriptTools,
  createOpenClawCodingToolsInternal: scriptTools,
};

/** @type {(makeTools: HostFunction) => HostFunction} */
function scriptTools(makeTools) {
  return (...args) => withScriptedTools(makeTools(...args));
}

/** @param {HostFunction} compact */
function noteCompaction(compact) {
  return async (/** @type {unknown[]} */ ...args) => {
    const result = await compact(...args);
    // One release has two functions of this name, and the first calls the second.
    if (result?.ok && result.compacted && !noted.has(result)) {
      noted.add(result);
      report("compacted", {});
    }
    return result;
  };
}

/**
 * @param {string} folder the URL of the host's package
 * @param {string} expression how a module of the host reaches `taps`
 */
export function installTaps(folder, expression) {
  const declaration = new RegExp(`^(?:async )?function (${Object.keys(taps).join("|")})\\(`, "gm");
  module.registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      if (loaded.format !== "module" || !url.startsWith(`${folder}dist/`)) return loaded;
      const source = String(loaded.source);
      const names = [...source.matchAll(declaration)].map(([, name]) => name);
      // Declarations are hoisted, so these can come first, and no line changes its number.
      const head = names.map((name) => `${name} = ${expression}.${name}(${name});`).join("");
      return head ? { ...loaded, source: head + source.replace(/^#!/, "//") } : loaded;
    },
  });
}
