// Makes stack traces name the lines that the author wrote.

import { existsSync, readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import path from "node:path";

import { askNow } from "../wire.mjs";

/** The files that we rewrote. @type {Set<string>} */
export const rewritten = new Set();
/** @type {Map<string, string>} */
const places = new Map();
/** @type {Map<string, SourceMap | undefined>} */
const buildMaps = new Map();

/**
 * Returns the source map that the plugin's own build left beside a file, if any.
 * @param {string} file
 */
function buildMap(file) {
  if (!buildMaps.has(file)) {
    try {
      buildMaps.set(file, new SourceMap(JSON.parse(readFileSync(`${file}.map`, "utf8"))));
    } catch {
      buildMaps.set(file, undefined);
    }
  }
  return buildMaps.get(file);
}

/** @type {(file: string, line: number, column: number) => string} */
function locate(file, line, column) {
  [line, column] = askNow("module.locate", { file, line, column });
  const entry = buildMap(file)?.findEntry(line - 1, column - 1);
  if (entry && "originalSource" in entry && entry.originalSource) {
    const source = path.resolve(path.dirname(file), entry.originalSource);
    if (existsSync(source))
      return `${source}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
  }
  return `${file}:${line}:${column}`;
}

/** @param {NodeJS.CallSite} site */
function frame(site) {
  const file = site.getFileName() ?? "";
  if (!rewritten.has(file)) return String(site);
  const [line, column] = [site.getLineNumber() ?? 1, site.getColumnNumber() ?? 1];
  const place = `${file}:${line}:${column}`;
  if (!places.has(place)) places.set(place, locate(file, line, column));
  return String(site).replace(place, () => places.get(place) ?? place);
}

export function mapStacks() {
  Error.stackTraceLimit = 20;
  Error.prepareStackTrace = (error, sites) =>
    [Error.prototype.toString.call(error), ...sites.map(frame)].join("\n    at ");
}
