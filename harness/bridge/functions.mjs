// Records which of the plugin's own functions have run, with V8's function coverage.

import { Session } from "node:inspector";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { settings } from "./host.mjs";
import { isOwn } from "./modules/resolve.mjs";
import { rewritten } from "./modules/stack.mjs";

/** @typedef {{ file: string, name: string, size: number, hasRun: boolean }} Usage */

/** Shorter functions are ignored, since they include the getters for a module's exports. */
const MIN_SIZE = 60;

const session = new Session();
session.connect();
session.post("Profiler.enable");
// Without counts and blocks, V8 still optimises the code.
session.post("Profiler.startPreciseCoverage", { callCount: false, detailed: false });

/**
 * Returns the named functions. V8 does not list those inside a function that never ran.
 * @returns {Promise<Usage[]>}
 */
export function take() {
  return new Promise((resolve, reject) => {
    session.post("Profiler.takePreciseCoverage", (error, taken) => {
      if (error) reject(error);
      else resolve(taken.result.flatMap(usageOf));
    });
  });
}

/**
 * @param {import("node:inspector").Profiler.ScriptCoverage} script
 * @returns {Usage[]}
 */
function usageOf({ url, functions }) {
  const file = url.startsWith("file:") ? fileURLToPath(url) : url;
  if (!rewritten.has(file) || !isOwn(file)) return [];
  const named = functions.filter(({ functionName }) => /^[^<]/.test(functionName));
  return named
    .map(({ functionName, ranges: [{ startOffset, endOffset, count }] }) => ({
      file: path.relative(settings.plugin.root, file),
      name: functionName,
      size: endOffset - startOffset,
      hasRun: count > 0,
    }))
    .filter(({ size }) => size >= MIN_SIZE);
}
