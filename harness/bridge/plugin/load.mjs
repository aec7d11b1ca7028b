// Loads, registers, starts and stops a plugin, and refuses what the host refuses.

import { setTimeout as sleep } from "node:timers/promises";

import { Refused, describe, summarise } from "../errors.mjs";
import { Unsupplied, settings, task } from "../host.mjs";
import { Graph, hookIntoNode } from "../modules/loader.mjs";
import { lacking } from "../modules/node-version.mjs";
import { isTypeScript } from "../modules/resolve.mjs";
import { createLogger, log } from "../output.mjs";
import { createApi } from "./api.mjs";
import { Registry, makeTools, registry, runHook } from "./registry.mjs";
import { explainMissingSubpath, isSdk } from "./sdk.mjs";

/** How long a plugin that has registered no engine is given to do so late. */
const LATE_MS = 200;
/** How long a gateway's start or stop waits for one service or hook. */
const SERVICE_MS = 5000;

/** The read-only registration, on a host that makes one. */
const discovered = new Registry();

/**
 * The object or function that a module offers as its plugin.
 * @param {any} exports
 */
function findPlugin(exports) {
  const { strict, activate, receiver } = settings.loader;
  const chain = [exports];
  while (chain.length < (strict ? 12 : 2) && chain[0]?.default) chain.unshift(chain[0].default);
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
 * Evaluates the plugin's modules afresh, and gives the entry's exports.
 * @param {(graph: Graph) => void} [use]
 */
function evaluate(use) {
  const {
    loader: { native },
    plugin: { entry },
  } = settings;
  const load = (/** @type {boolean} */ isNative) => {
    const graph = new Graph(isNative);
    use?.(graph);
    return graph.load(entry);
  };
  if (native !== "first" || isTypeScript(entry)) return load(native === "always");
  try {
    return load(true);
  } catch {
    return load(false);
  }
}

/** @type {(into: Registry, exports: unknown, mode: string) => unknown} */
function register(into, exports, mode) {
  const { plugin, loader } = settings;
  const { id, kind, register } = findPlugin(exports);
  if (loader.strict && id && id !== plugin.id) {
    const message = `the entry's id is "${id}", and the manifest's is "${plugin.id}"`;
    throw new Refused("id-mismatch", message, "give the exported plugin the manifest's id");
  }
  let result;
  try {
    result = register(createApi(into, mode, [kind ?? plugin.kinds].flat()));
  } catch (error) {
    throw explainRegister(error);
  } finally {
    into.isClosed = loader.strict;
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
 * Runs a part of the gateway's start or stop, and gives what it threw.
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
  await tolerate("a gateway_start handler", () =>
    runHook("gateway_start", { port: 0 }, serviceContext()),
  );
  for (const tool of registry.tools.filter(({ names }) => names.length === 0)) {
    await tolerate(
      "a tool's factory",
      () => (tool.names = makeTools(tool).map(({ name }) => String(name))),
    );
  }
}

/** The answer to `initialize`. */
export async function load() {
  /** @type {Graph} */
  let full;
  hookIntoNode(() => full);
  try {
    const pending = register(
      registry,
      evaluate((graph) => (full = graph)),
      "full",
    );
    if (pending) await tolerate("`register`", () => pending);
    if (registry.engines.size === 0) await sleep(LATE_MS);
  } catch (error) {
    const refusal = explain(error);
    if (error instanceof Unsupplied)
      return { setup: `the plugin cannot be loaded here: ${error.message}` };
    return lacking ? needsNewerNode() : { refusal, missing: Object(error).specifier };
  }
  await start();
  if (settings.loader.discovery) {
    const discover = () => void register(discovered, evaluate(), "discovery");
    await tolerate("the discovery registration", () => task.run({ isDiscovery: true }, discover));
  }
  if (lacking) return needsNewerNode();
  const { engines, tools, hooks, dropped } = registry;
  const names = (/** @type {string[]} */ list) => [
    ...new Set(list.map((name) => name.toWellFormed())),
  ];
  return {
    engines: names([...engines.keys()]),
    tools: names(tools.flatMap((tool) => tool.names)),
    hooks: names(hooks.map((hook) => hook.name)),
    dropped,
  };
}

function needsNewerNode() {
  const help = "put Node 24, on which OpenClaw runs, first on the PATH";
  return {
    setup: `the plugin uses ${lacking}, which Node ${process.versions.node} cannot run; ${help}`,
  };
}

export async function unload() {
  await tolerate("a gateway_stop handler", () =>
    runHook("gateway_stop", { reason: "gateway stopping" }, serviceContext()),
  );
  for (const service of registry.services.toReversed()) {
    await tolerate(`stopping the service "${service.id}"`, () => service.stop?.(serviceContext()));
  }
  for (const { lifetime, disposers } of [registry, discovered]) {
    lifetime.abort();
    for (const dispose of disposers.toReversed())
      await tolerate("an onDispose handler", () => dispose());
  }
}
