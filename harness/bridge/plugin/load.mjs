// Loads and registers a plugin, and refuses what the host refuses.

import path from "node:path";

import { Refused, describe, summarise } from "../errors.mjs";
import { Unsupplied, settings, task } from "../host.mjs";
import { Graph, hookIntoNode } from "../modules/loader.mjs";
import { lacking } from "../modules/node-version.mjs";
import { isTypeScript } from "../modules/resolve.mjs";
import { nextTimer } from "../simulation/timers.mjs";
import { createApi, freezeDeeply } from "./api.mjs";
import { start, stopServices, tolerate, unload } from "./lifetime.mjs";
import { discovered, ownerOf, registry } from "./registry.mjs";
import { explainMissingSubpath, isSdk } from "./sdk.mjs";
import { finishLoading } from "./unknown.mjs";

/** @typedef {import("../host.mjs").Entry} Entry */
/** @typedef {import("./registry.mjs").Registry} Registry */

/** How long to wait for a late engine registration, while the plugin has a pending timer. */
const LATE_MS = 4000;
const LATE_STEP_MS = 200;

/** The modules of the full registration. @type {Graph} */
let full;
/** The exports of each entry that has been evaluated. @type {Map<Entry, unknown>} */
const evaluated = new Map();

/**
 * Finds the plugin's `register` function, id and kind among a module's exports.
 * @param {any} exports
 */
function findPlugin(exports) {
  const { strict, activate, receiver } = settings.loader;
  const chain = [exports];
  while (chain.length < (strict ? 12 : 2) && chain[0]?.default) chain.unshift(chain[0].default);
  if (strict) chain.push(...chain.map((candidate) => candidate?.module));
  for (const candidate of strict ? chain : chain.slice(0, 1)) {
    if (typeof candidate === "function") return { register: candidate };
    const register = candidate?.register ?? (activate ? candidate?.activate : undefined);
    if (typeof register === "function")
      return {
        id: candidate.id,
        kind: candidate.kind,
        register: receiver ? register.bind(candidate) : register,
      };
  }
  const hasActivate = typeof chain[0]?.activate === "function";
  const help = hasActivate
    ? "rename `activate` to `register`"
    : "export default an object with `register(api)`, or that function itself";
  throw new Refused("register-missing", "the entry exports no `register` function", help);
}

/**
 * Evaluates the plugin's modules again, and returns the entry's exports.
 * @param {Entry} entry
 * @param {(graph: Graph) => void} [use]
 */
function evaluate({ file: entry }, use) {
  const { native } = settings.loader;
  const load = (/** @type {boolean} */ isNative) => {
    const graph = new Graph(isNative);
    use?.(graph);
    return graph.load(entry);
  };
  if (native === "entry") return load(!isTypeScript(entry));
  if (native !== "first" || isTypeScript(entry)) return load(native === "always");
  try {
    return load(true);
  } catch {
    return load(false);
  }
}

/**
 * Returns the exports for a registration. Only a host that captures the package gives each
 * registration new modules.
 * @type {typeof evaluate}
 */
function exportsOf(entry, use) {
  if (settings.loader.captures || !evaluated.has(entry)) evaluated.set(entry, evaluate(entry, use));
  return evaluated.get(entry);
}

/**
 * Notes a fault that a change to the manifest would mend. Of several entries, the host refuses only
 * the one that has it.
 * @type {(into: Registry, fault: Refused) => void}
 */
function continueDespite(into, fault) {
  if (settings.plugin.entries.length > 1) throw fault;
  into.mended.push({ ...fault.refusal, message: fault.message.toWellFormed() });
}

/** @type {(into: Registry, entry: Entry, exports: unknown, mode: string) => unknown} */
function register(into, entry, exports, mode) {
  const { plugin, loader } = settings;
  const { id, kind, register } = findPlugin(exports);
  if (loader.strict && id && id !== entry.id && !plugin.isGuessed) {
    const message = `the exported id is "${id}", and the host's is "${entry.id}"`;
    continueDespite(into, new Refused("id-mismatch", message, `export the id "${entry.id}", or none`));
  }
  const kinds = [kind ?? plugin.kinds].flat();
  if (kinds.length === 1 && kinds[0] === "memory" && !plugin.isInMemorySlot) {
    const message = 'the plugin\'s only `kind` is "memory", and it is not in the memory slot';
    continueDespite(into, new Refused("memory-slot", message, 'add "context-engine" to its `kind`'));
  }
  const { api, close } = createApi(into, entry, mode, kinds);
  let result;
  try {
    result = register(api);
  } catch (error) {
    throw explainRegister(error);
  } finally {
    close();
  }
  if (loader.strict && typeof result?.then === "function") {
    result.then(undefined, () => {});
    const help = "make `register` synchronous; wait inside the factory, which may be async";
    throw new Refused("async-register", "`register` returns a promise", help);
  }
  return result;
}

/** @param {unknown} error */
function explainRegister(error) {
  if (error instanceof Unsupplied) return error;
  const [, member] = /\bapi\.([\w.]+) is not a function/.exec(describe(error).message) ?? [];
  const message = `\`register\` threw ${summarise(error)}`;
  if (!member)
    return new Refused(
      "register-threw",
      message,
      "`register` must return normally with the default options",
    );
  const help = `OpenClaw ${settings.hostVersion} has no api.${member}; drop the call, or first check that it exists`;
  return new Refused("api-member-missing", message, help);
}

/** @param {any} error */
function explain(error) {
  if (error instanceof Refused) return error.refusal;
  const specifier = error?.specifier;
  if (typeof specifier === "string" && isSdk(specifier)) return explainMissingSubpath(specifier);
  const message = `loading the entry threw ${summarise(error)}`;
  if (typeof specifier === "string" && !/^[./]/.test(specifier)) {
    return {
      cause: "dependency-missing",
      message,
      help: `list "${specifier}" in \`dependencies\`, and run \`npm install\``,
    };
  }
  if (
    /^(require|module|exports|__dirname|__filename) is not defined/.test(describe(error).message)
  ) {
    return {
      cause: "import-threw",
      message,
      help: "an ES module has no such name; use `import`, `export` and `import.meta`",
    };
  }
  const cause = error instanceof SyntaxError ? "syntax-error" : "import-threw";
  return { cause, message, help: "the entry, and all that it imports, must load without an error" };
}

/** Waits for a plugin that has no engine yet to register one from a timer. */
async function awaitLateEngine() {
  const isOver = () =>
    registry.engines.size > 0 || registry.dropped.some(({ cause }) => cause === "late-registration");
  for (let waited = 0; waited < LATE_MS && !isOver(); waited += LATE_STEP_MS) {
    await new Promise((resolve) => setTimeout(resolve, LATE_STEP_MS));
    if (nextTimer() === undefined) return;
  }
}

/** @type {(entry: Entry, error: unknown) => import("./registry.mjs").Refusal} */
function refusalOf(entry, error) {
  const refusal = explain(error);
  const name = path.relative(settings.plugin.root, entry.file);
  return { ...refusal, message: `${refusal.message} (the entry is ${name})` };
}

/** Loads and starts the plugin, and returns the answer to `initialize`. */
export async function load() {
  if (settings.loader.freezesConfig) freezeDeeply(settings.config);
  hookIntoNode(() => full);
  const { setup, ...loaded } = await registerAndStart();
  const unknown = finishLoading();
  return { ...loaded, mended: registry.mended, ...(unknown ? { unknown } : { setup }) };
}

/** Restarts the plugin within this process, and returns what it has then registered. */
export async function reload() {
  if (!settings.loader.registersOnReload) {
    await stopServices();
    await start();
    return listRegistered();
  }
  await unload();
  registry.clear();
  discovered.clear();
  // Node keeps a JavaScript module for good, but the host compiles TypeScript again.
  for (const entry of evaluated.keys()) if (isTypeScript(entry.file)) evaluated.delete(entry);
  const loaded = await registerAndStart();
  if (loaded.refusal) loaded.refusal.message += ", when the gateway restarts within its process";
  return loaded;
}

/** @returns {Promise<{ refusal?: import("./registry.mjs").Refusal, [key: string]: unknown }>} */
async function registerAndStart() {
  const { plugin, loader } = settings;
  /** @type {Map<Entry, unknown>} */
  const failures = new Map();
  for (const entry of plugin.entries) {
    const engines = new Map(registry.engines);
    try {
      const exports = exportsOf(entry, (graph) => (full = graph));
      const pending = register(registry, entry, exports, "full");
      if (pending) await tolerate("`register`", () => pending);
    } catch (error) {
      if (error instanceof Unsupplied)
        return { setup: `the plugin cannot be loaded here: ${error.message}` };
      registry.engines = engines;
      failures.set(entry, error);
    }
  }
  for (const [entry, error] of failures) {
    const refusal = refusalOf(entry, error);
    if (lacking) return needsNewerNode();
    if (registry.engines.size === 0) return { refusal, missing: Object(error).specifier };
    registry.drop(refusal.cause, refusal.message, refusal.help);
  }
  await awaitLateEngine();
  await start();
  for (const entry of loader.discovery ? plugin.entries.filter((it) => !failures.has(it)) : []) {
    const discover = () => void register(discovered, entry, exportsOf(entry), "discovery");
    await tolerate("the discovery registration", () => task.run({ isDiscovery: true }, discover));
  }
  if (lacking) return needsNewerNode();
  return listRegistered();
}

function listRegistered() {
  const { plugin } = settings;
  const hooks = activeHooks();
  const { engines, tools, toolDefinitions, dropped } = registry;
  const names = (/** @type {string[]} */ list) => [
    ...new Set(list.map((name) => name.toWellFormed())),
  ];
  return {
    entries: plugin.entries.map(({ file }) => path.relative(plugin.root, file)),
    engines: names([...engines.keys()]),
    tools: names(tools.flatMap((tool) => tool.names)),
    toolDefinitions,
    hooks: names(hooks),
    dropped,
  };
}

/**
 * Returns the names of the hooks that have an active handler. Reports each hook whose handlers the
 * host never runs.
 */
function activeHooks() {
  const isActive = (/** @type {string} */ name) => ownerOf(name).hooks.some((hook) => hook.name === name);
  for (const { name } of registry.hooks.filter(({ name }) => !isActive(name))) {
    const message = `the hook "${name}" never runs: the host takes it from a second registration, in "discovery" mode, which lacks it`;
    registry.drop("hook-not-in-discovery", message, "register the hook whatever `api.registrationMode` is");
  }
  return [...registry.hooks, ...discovered.hooks].map(({ name }) => name).filter(isActive);
}

function needsNewerNode() {
  const help = "put Node 24, on which OpenClaw runs, first on the PATH";
  return {
    setup: `the plugin uses ${lacking}, which Node ${process.versions.node} cannot run; ${help}`,
  };
}
