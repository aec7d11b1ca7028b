// Records the names that an installed OpenClaw offers to plugins.

import fs from "node:fs";
import path from "node:path";

import { chunks } from "./loader.mjs";

const MAX_DEPTH = 3;

/**
 * Describes the members of an object: "function", "value", or the members of a nested one.
 * @type {(object: Record<string, any>, depth: number) => object}
 */
function shape(object, depth) {
  const member = (/** @type {string} */ key) => {
    try {
      const value = object[key];
      if (typeof value === "function") return "function";
      const isData = /config$/i.test(key) && depth === 0;
      const isNested = value && typeof value === "object" && depth < MAX_DEPTH && !isData;
      return isNested ? shape(value, depth + 1) : "value";
    } catch {
      return "value";
    }
  };
  const keys = Object.keys(object).sort();
  return Object.fromEntries(keys.map((key) => [key, member(key)]));
}

/**
 * Loads a sound plugin, which shows its `api` to `inspect`. Returns the host's verdict.
 * @param {import("./loader.mjs").Loader} load
 * @param {string} temporary
 * @param {(api: object) => void} [inspect]
 */
export function loadProbe(load, temporary, inspect = () => {}) {
  const folder = fs.mkdtempSync(path.join(temporary, "probe-"));
  const manifest = { id: "probe", kind: "context-engine", configSchema: {} };
  fs.writeFileSync(path.join(folder, "openclaw.plugin.json"), JSON.stringify(manifest));
  const code = `module.exports = (api) => {
    globalThis[Symbol.for("ctxcheck.probe")](api);
    api.registerContextEngine("probe", () => ({}));
  };`;
  fs.writeFileSync(path.join(folder, "index.cjs"), code);
  Reflect.set(globalThis, Symbol.for("ctxcheck.probe"), inspect);
  const plugins = { entries: { probe: { enabled: true } }, slots: { contextEngine: "probe" } };
  return load(folder, { plugins });
}

/** @type {(file: string) => string[]} */
function exportsOf(file) {
  const text = fs.readFileSync(file, "utf8");
  const listed = [...text.matchAll(/^export ?\{([^}]*)\}/gm)].flatMap(([, list]) => list.split(","));
  const declared = [...text.matchAll(/^export (?:async )?(?:function\*?|const|let|class) ([\w$]+)/gm)];
  const forwarded = [...text.matchAll(/^export \* from "([^"]+)"/gm)].flatMap(([, from]) =>
    from.startsWith(".") ? exportsOf(path.resolve(path.dirname(file), from)) : ["*"],
  );
  const names = listed.map((item) => item.trim().replace(/.* /, ""));
  return [...names, ...declared.map(([, name]) => name), ...forwarded].filter(Boolean).sort();
}

/**
 * Returns the strings of the first list in the host's code that has one of these names.
 * @type {(host: string, names: string[]) => string[]}
 */
function listNamed(host, names) {
  const pattern = new RegExp(`^const (?:${names.join("|")}) = .*\\[\\n([^\\]]*)\\]`, "m");
  for (const [, bytes] of chunks(host, "hook")) {
    const list = names.some((name) => bytes.includes(name)) && pattern.exec(bytes.toString());
    if (list) return list[1].match(/\w+/g) ?? [];
  }
  return [];
}

/**
 * Throws if the host's bundle is not laid out as expected, since a list that lacks names would refuse
 * sound plugins.
 * @type {(host: string, load: import("./loader.mjs").Loader, temporary: string) => Record<string, any>}
 */
export function recordSurface(host, load, temporary) {
  const { version, exports } = JSON.parse(fs.readFileSync(path.join(host, "package.json"), "utf8"));
  let api;
  loadProbe(load, temporary, (given) => (api = shape(given, 0)));
  const sdk = Object.entries(exports)
    .map(([key, target]) => [key.slice(2), path.join(host, target.default ?? target.import ?? String(target))])
    .filter(([name, file]) => name.startsWith("plugin-sdk") && fs.existsSync(file))
    .map(([name, file]) => [name, exportsOf(file).join(" ")]);
  const hooks = listNamed(host, ["pluginHookNameSet", "PLUGIN_HOOK_NAMES"]);
  if (!api || hooks.length === 0 || !sdk.some(([, names]) => names))
    throw new Error("ctxcheck does not find its API, its hooks or its SDK");
  const conversationHooks = listNamed(host, ["conversationHookNameSet", "CONVERSATION_HOOK_NAMES"]);
  return { version, api, hooks, conversationHooks, sdk: Object.fromEntries(sdk) };
}
