// Runs an installed OpenClaw's own plugin loader.

import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

/** @typedef {"engine" | "no-engine" | { refused: string }} Verdict */
/** @typedef {(folder: string, config: Record<string, any>) => Verdict} Loader */

/** The folders of an absolute path, which differ from run to run. */
const FOLDERS = /(?<=^|[\s"'(])(?:file:\/\/)?\/[^\s"']*\//g;
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

/**
 * Yields the path and the bytes of each chunk of the host's bundle, those named `likely` first.
 * @param {string} host
 * @param {string} likely
 * @returns {Generator<[string, Buffer]>}
 */
export function* chunks(host, likely) {
  const dist = path.join(host, "dist");
  const names = fs.readdirSync(dist).filter((name) => /\.m?js$/.test(name));
  names.sort((one, other) => Number(other.startsWith(likely)) - Number(one.startsWith(likely)));
  for (const name of names) yield [path.join(dist, name), fs.readFileSync(path.join(dist, name))];
}

/**
 * Finds the function that loads plugins. It is no public export, so it is sought by its name.
 * @param {string} host
 */
async function findFunction(host) {
  for (const [file, bytes] of chunks(host, "loader")) {
    if (!bytes.includes("function loadOpenClawPlugins(")) continue;
    const exported = /^export ?\{[^}]*\bloadOpenClawPlugins\b(?: as ([\w$]+))?/m.exec(bytes.toString());
    if (exported) return (await import(pathToFileURL(file).href))[exported[1] ?? "loadOpenClawPlugins"];
  }
  throw new Error("ctxcheck does not find its plugin loader");
}

/**
 * Says whether a loaded plugin has an engine. Older hosts list engines only in one global table, and the
 * oldest nowhere.
 * @param {{ contextEngineIds?: string[] }} record
 */
function hasEngine({ contextEngineIds }) {
  return (contextEngineIds ?? [...(globalEngines()?.keys() ?? [])]).some((id) => id !== "legacy");
}

/** @returns {Map<string, unknown> | undefined} */
function globalEngines() {
  return Reflect.get(globalThis, Symbol.for("openclaw.contextEngineRegistryState"))?.engines;
}

/**
 * Returns the loader of the package in `host`. It loads none of the host's bundled plugins.
 * @param {string} host
 * @param {string} empty a folder that holds no plugin
 * @returns {Promise<Loader>}
 */
export async function openLoader(host, empty) {
  process.env.OPENCLAW_BUNDLED_PLUGINS_DIR = empty;
  process.env.OPENCLAW_DISABLE_BUNDLED_PLUGINS = "1";
  const load = await findFunction(host);
  return (folder, config) => {
    const { entries, slots } = config.plugins;
    const plugins = { entries, slots: { memory: "none", ...slots }, load: { paths: [folder] } };
    globalEngines()?.clear();
    const registry = load({ config: { ...config, plugins }, logger: SILENT, cache: false });
    /** @type {{ status: string, error?: string, contextEngineIds?: string[] }[]} */
    const records = registry.plugins;
    if (records.some((record) => record.status === "loaded" && hasEngine(record))) return "engine";
    const failed = records.find((record) => record.status === "error");
    if (!failed && records.some((record) => record.status === "loaded")) return "no-engine";
    const why = String((failed ?? records[0])?.error ?? registry.diagnostics[0]?.message ?? "it finds no plugin there");
    return { refused: why.split("\n")[0].replace(FOLDERS, "").toWellFormed() };
  };
}
