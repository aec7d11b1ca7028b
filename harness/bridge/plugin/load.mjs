// Loads, registers, starts and stops a plugin, and refuses what the host refuses.

import path from "node:path";


import { Refused, describe, summarise } from "../errors.mjs";
import { Unsupplied, settings, task } from "../host.mjs";
import { Graph, hookIntoNode } from "../modules/loader.mjs";
import { lacking } from "../modules/node-version.mjs";
import { isTypeScript } from "../modules/resolve.mjs";
import { createLogger, log } from "../output.mjs";
import { nextTimer } from "../simulation/timers.mjs";
import { createApi, freezeDeeply } from "./api.mjs";
import { discovered, makeTools, ownerOf, registry, runHook } from "./registry.mjs";
import { explainMissingSubpath, isSdk } from "./sdk.mjs";

/** @typedef {import("../host.mjs").Entry} Entry */
/** @typedef {import("./registry.mjs").Registry} Registry */

/** How long to wait for a late engine registration, while the plugin has a pending timer. */
const LATE_MS = 4000;
const LATE_STEP_MS = 200;
/** How long a gateway's start or stop waits for one service or hook. */
const SERVICE_MS = 5000;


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

/** @type {(into: Registry, entry: Entry, exports: unknown, mode: string) => unknown} */
function register(into, entry, exports, mode) {
  const { plugin, loader } = settings;
  const { id, kind, register } = findPlugin(exports);
  if (loader.strict && id && id !== entry.id) {
    const message = `the exported id is "${id}", and the host's is "${entry.id}"`;
    throw new Refused("id-mismatch", message, `export the id "${entry.id}", or none`);
  }
  const kinds = [kind ?? plugin.kinds].flat();
  if (kinds.length === 1 && kinds[0] === "memory" && !plugin.isInMemorySlot) {
    const message = 'the plugin\'s only `kind` is "memory", and it is not in the memory slot';
    throw new Refused("memory-slot", message, 'add "context-engine" to its `kind`');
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

/**
 * Runs one step of the gateway's start or stop. Returns a summary of its error, if it threw.
 * @param {() => unknown} part
 */
async function attempt(part) {
  let timer;
  try {
    const running = part();
    await Promise.race([
      running,
      new Promise((resolve) => (timer = setTimeout(resolve, SERVICE_MS))),
    ]);
    return undefined;
  } catch (error) {
    return error instanceof Unsupplied ? undefined : summarise(error);
  } finally {
    clearTimeout(timer);
  }
}

function serviceContext() {
  const { config, folders } = settings;
  return {
    config,
    workspaceDir: folders.workspace,
    stateDir: folders.state,
    logger: createLogger(),
  };
}

/** @type {(what: string, part: () => unknown) => Promise<void>} */
async function tolerate(what, part) {
  const problem = await attempt(part);
  if (problem) log(`${what} threw ${problem}`);
}

async function start() {
  for (const service of registry.services) {
    const problem = await attempt(() => service.start?.(serviceContext()));
    const help =
      "a service's `start` must not throw; if it needs a backend, declare that in ctxcheck.toml";
    if (problem)
      registry.drop("service-failed", `the service "${service.id}" threw ${problem}`, help);
  }
  const { config, workspaceDir } = serviceContext();
  const { signal: abortSignal } = registry.lifetime;
  const context = { port: 0, config, workspaceDir, abortSignal, getCron: () => undefined };
  await tolerate("a gateway_start handler", () => runHook("gateway_start", { port: 0 }, context));
  for (const tool of registry.tools.filter(({ names }) => names.length === 0)) {
    await tolerate(
      "a tool's factory",
      () => (tool.names = makeTools(tool).map(({ name }) => String(name))),
    );
  }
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
  const { plugin, loader } = settings;
  if (loader.freezesConfig) freezeDeeply(settings.config);
  /** @type {Graph} */
  let full;
  hookIntoNode(() => full);
  /** @type {Map<Entry, unknown>} */
  const failures = new Map();
  for (const entry of plugin.entries) {
    const engines = new Map(registry.engines);
    try {
      const exports = evaluate(entry, (graph) => (full = graph));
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
    const discover = () => void register(discovered, entry, evaluate(entry), "discovery");
    await tolerate("the discovery registration", () => task.run({ isDiscovery: true }, discover));
  }
  if (lacking) return needsNewerNode();
  const hooks = activeHooks();
  const { engines, tools, dropped } = registry;
  const names = (/** @type {string[]} */ list) => [
    ...new Set(list.map((name) => name.toWellFormed())),
  ];
  return {
    entries: plugin.entries.map(({ file }) => path.relative(plugin.root, file)),
    engines: names([...engines.keys()]),
    tools: names(tools.flatMap((tool) => tool.names)),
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

/**
 * Runs the first part of a clean stop. The host then ends its sessions, and stops services last.
 */
export async function announceStop() {
  await tolerate("a gateway_stop handler", () =>
    runHook("gateway_stop", { reason: "gateway stopping" }, { port: 0 }),
  );
}

export async function unload() {
  for (const service of registry.services.toReversed()) {
    await tolerate(`stopping the service "${service.id}"`, () => service.stop?.(serviceContext()));
  }
  for (const { lifetime, disposers } of [registry, discovered]) {
    lifetime.abort();
    for (const dispose of disposers.toReversed())
      await tolerate("an onDispose handler", () => dispose());
  }
}
