// Prints the names that an installed OpenClaw offers to plugins, for releases/.
// Usage: node .ci/record-surface.mjs NODE_MODULES/openclaw > releases/RELEASE/surface.json

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const host = path.resolve(process.argv[2]);
const about = JSON.parse(fs.readFileSync(path.join(host, "package.json"), "utf8"));

/**
 * The members of an object: "function", "value", or the members of a nested one.
 * @param {Record<string, any>} object
 * @param {number} depth
 * @returns {object}
 */
function shape(object, depth) {
  const member = (/** @type {string} */ key) => {
    try {
      const value = object[key];
      if (typeof value === "function") return "function";
      const isData = /config$/i.test(key) && depth === 0;
      return value && typeof value === "object" && depth < 3 && !isData
        ? shape(value, depth + 1)
        : "value";
    } catch {
      return "value";
    }
  };
  return Object.fromEntries(
    Object.keys(object)
      .sort()
      .map((key) => [key, member(key)]),
  );
}

function recordApi() {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "ctxcheck-surface-"));
  const at = (/** @type {string} */ name) => path.join(home, name);
  fs.mkdirSync(at("probe"));
  fs.writeFileSync(at("probe/openclaw.plugin.json"), '{"id": "probe", "configSchema": {}}');
  fs.writeFileSync(
    at("probe/index.cjs"),
    `${shape}; module.exports = (api) => {
      if (api.registrationMode !== "cli-metadata")
        require("node:fs").writeFileSync(${JSON.stringify(at("api.json"))}, JSON.stringify(shape(api, 0)));
    };`,
  );
  const plugins = { allow: ["probe"], load: { paths: [at("probe")] }, slots: { memory: "none" } };
  fs.writeFileSync(
    at("openclaw.json"),
    JSON.stringify({ update: { checkOnStart: false }, plugins }),
  );
  const env = { HOME: home, OPENCLAW_CONFIG_PATH: at("openclaw.json"), OPENCLAW_NO_RESPAWN: "1" };
  for (const command of [["inspect", "probe", "--runtime"], ["list"]]) {
    if (fs.existsSync(at("api.json"))) break;
    spawnSync(process.execPath, [path.join(host, "openclaw.mjs"), "plugins", ...command], { env });
  }
  const api = JSON.parse(fs.readFileSync(at("api.json"), "utf8"));
  fs.rmSync(home, { recursive: true });
  return api;
}

/**
 * @param {string} file
 * @returns {string[]}
 */
function exportsOf(file) {
  const text = fs.readFileSync(file, "utf8");
  const lists = [...text.matchAll(/^export \{([^}]*)\}/gm)].flatMap(([, list]) => list.split(","));
  const stars = [...text.matchAll(/^export \* from "([^"]+)"/gm)].flatMap(([, from]) =>
    from.startsWith(".") ? exportsOf(path.resolve(path.dirname(file), from)) : ["*"],
  );
  return [...lists.map((item) => item.trim().replace(/.* /, "")), ...stars].filter(Boolean).sort();
}

/**
 * The strings of the first list in the host's code whose name matches.
 * @param {string} name
 */
function listNamed(name) {
  const pattern = new RegExp(`^const (?:${name}) = .*\\[\\n([^\\]]*)\\]`, "m");
  for (const file of fs
    .readdirSync(path.join(host, "dist"))
    .filter((file) => /\.m?js$/.test(file))) {
    const list = pattern.exec(fs.readFileSync(path.join(host, "dist", file), "utf8"));
    if (list) return list[1].match(/\w+/g);
  }
  return [];
}

const sdk = Object.entries(about.exports)
  .map(([key, target]) => [key.slice(2), path.join(host, target.default ?? String(target))])
  .filter(([name, file]) => name.startsWith("plugin-sdk") && fs.existsSync(file))
  .map(([name, file]) => `  ${JSON.stringify(name)}: ${JSON.stringify(exportsOf(file).join(" "))}`);
const fields = Object.entries({
  version: about.version,
  api: recordApi(),
  hooks: listNamed("pluginHookNameSet|PLUGIN_HOOK_NAMES"),
  conversationHooks: listNamed("conversationHookNameSet|CONVERSATION_HOOK_NAMES"),
}).map(([name, value]) => `"${name}": ${JSON.stringify(value)},`);
console.log(["{", ...fields, '"sdk": {', sdk.join(",\n"), "}}"].join("\n"));
