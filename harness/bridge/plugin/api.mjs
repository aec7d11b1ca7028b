// The `api` that `register` gets. It has the real host's members and no others.

import path from "node:path";

import { settings, unsupplied } from "../host.mjs";
import { createLogger } from "../output.mjs";
import { watchOptions } from "./options.mjs";
import { createRuntime, expandHome } from "./runtime.mjs";
import { REGISTERS, noticeUnknown, withUnknown } from "./unknown.mjs";

/** @typedef {import("./registry.mjs").Registry} Registry */

const MEMORY_ONLY = [
  "registerMemoryCapability",
  "registerMemoryPromptSection",
  "registerMemoryFlushPlan",
  "registerMemoryRuntime",
];

/**
 * Builds an object with the real host's members, using our implementation where there is one.
 * @type {(shape: Record<string, any>, ours: any, name: string) => any}
 */
function fill(shape, ours, name) {
  const members = Object.entries(shape).map(([key, kind]) => {
    if (typeof kind === "object" && Object.keys(kind).length > 0)
      return [key, fill(kind, ours?.[key], `${name}.${key}`)];
    if (ours && Object.hasOwn(ours, key)) return [key, ours[key]];
    if (kind !== "function") return [key, {}];
    // Registrations for channels, commands and the like do not affect the context.
    return [key, REGISTERS.test(key) ? () => {} : unsupplied(`${name}.${key}`)];
  });
  return withUnknown(Object.fromEntries(members), (key) => `${name}.${key}`);
}

/** @type {(registry: Registry, id: unknown, factory: unknown) => void} */
function registerContextEngine(registry, id, factory) {
  const name = typeof id === "string" ? id.trim() : "";
  const help = 'call `api.registerContextEngine("ID", () => engine)`';
  if (!name)
    return registry.drop("engine-id-missing", "a context engine is registered without an id", help);
  if (typeof factory !== "function") {
    return registry.drop(
      "factory-missing",
      `the context engine "${name}" is registered without a factory function`,
      help,
    );
  }
  if (name === "legacy" && settings.loader.strict) {
    return registry.drop(
      "engine-id-reserved",
      'the engine id "legacy" is the host\'s own',
      "register the engine under the plugin's id",
    );
  }
  registry.engines.set(name, factory);
}

/**
 * @type {(registry: Registry, tool: any, options?: { name?: string, names?: string[] }) => void}
 */
function registerTool(registry, tool, options) {
  const declared = settings.plugin.tools;
  const isChecked = settings.loader.strict && !settings.plugin.isGuessed;
  const drop = (/** @type {string} */ what) =>
    registry.drop(
      "tool-undeclared",
      `${what} is registered but not declared in the manifest`,
      "list every tool's name in `contracts.tools` in openclaw.plugin.json",
    );
  if (isChecked && declared.length === 0) return drop("a tool");
  const make =
    typeof tool === "function"
      ? tool
      : "contextVersion" in tool
        ? tool.create.bind(tool)
        : undefined;
  const given = [...(options?.names ?? []), options?.name, make ? undefined : tool.name];
  const names = [
    ...new Set(given.filter((name) => typeof name === "string").map((name) => name.trim())),
  ];
  const undeclared = names.filter((name) => !declared.includes(name));
  if (isChecked && undeclared.length > 0) return drop(`the tool ${undeclared.join(", ")}`);
  registry.tools.push({ names, make: make ?? (() => tool) });
}

/**
 * @type {(registry: Registry, name: string, handler: Function, options?: { priority?: number }) =>
 *   void}
 */
function on(registry, name, handler, options) {
  const { hooks, blockedHooks, mayHaveMore } = settings.loader;
  if (!hooks.includes(name) && mayHaveMore) return noticeUnknown(`the hook "${String(name)}"`);
  if (!hooks.includes(name)) {
    const message = `OpenClaw ${settings.hostVersion} has no hook named "${String(name)}", so its handler never runs`;
    return registry.drop(
      "hook-unknown",
      message,
      "use a hook that this release has, or drop the handler",
    );
  }
  if (Object.hasOwn(blockedHooks, name)) {
    const setting = `plugins.entries.${settings.plugin.id}.hooks.${blockedHooks[name]}`;
    const declare =
      blockedHooks[name] === "allowConversationAccess"
        ? ", and say so with `permissions.conversation-hooks = true` in ctxcheck.toml"
        : "";
    const message = `the host blocks the hook "${name}" unless ${setting} is true`;
    return registry.drop("hook-blocked", message, `have operators set that in openclaw.json${declare}`);
  }
  registry.hooks.push({ name, handler, priority: options?.priority ?? 0 });
}

/** @type {(registry: Registry, service: Registry["services"][number]) => void} */
function registerService(registry, service) {
  if (typeof service?.id !== "string" && settings.loader.skipsNamelessServices) {
    const message = "a service is registered without an id, so it never starts";
    return registry.drop("service-id-missing", message, "give the service an `id`");
  }
  const id = service.id.trim();
  if (id && !registry.services.some((known) => known.id === id)) registry.services.push(service);
}

/** @type {(registry: Registry, events: unknown, handler: unknown, options?: any) => void} */
function registerHook(_registry, _events, _handler, options) {
  const name = options?.entry?.hook.name ?? options?.name?.trim();
  if (!name && settings.loader.strict)
    throw new Error("api.registerHook needs a `name` among its options");
}

/** @param {string} name */
const refuseMemory = (name) => () => {
  throw new Error(`api.${name} is only for a plugin whose \`kind\` includes "memory"`);
};

/** @type {<T>(value: T) => T} */
export function freezeDeeply(value) {
  if (typeof value === "object" && value !== null) Object.values(value).forEach(freezeDeeply);
  return Object.freeze(value);
}

/** @type {(registry: Registry, entry: import("../host.mjs").Entry, mode: string, kinds: unknown[]) => { api: object, close: () => void }} */
export function createApi(registry, entry, mode, kinds) {
  /** Whether `register` has returned, on a host that ignores later registrations. */
  let isClosed = false;
  const { plugin, config, options, loader } = settings;
  /** @type {Record<string, (registry: Registry, ...args: any[]) => void>} */
  const registrars = { registerContextEngine, registerTool, on, registerService, registerHook };
  const bound = Object.entries(registrars).map(([name, register]) => [
    name,
    (/** @type {unknown[]} */ ...args) => {
      if (!isClosed) return register(registry, ...args);
      const help =
        "register everything before `register` returns; wait inside the factory, which may be async";
      registry.drop(
        "late-registration",
        `api.${name} was called after \`register\` had returned, and is ignored`,
        help,
      );
    },
  ]);
  const pluginConfig = structuredClone(options ?? undefined);
  // To apply defaults, the host makes a copy that is not frozen.
  if (loader.freezesConfig && !plugin.hasDefaults) freezeDeeply(pluginConfig);
  const ours = {
    ...Object.fromEntries(bound),
    ...Object.fromEntries(
      kinds.includes("memory") ? [] : MEMORY_ONLY.map((name) => [name, refuseMemory(name)]),
    ),
    id: entry.id,
    name: plugin.name,
    version: plugin.version ?? undefined,
    description: plugin.description ?? undefined,
    source: entry.file,
    runtimeSource: entry.file,
    rootDir: plugin.root,
    registrationMode: mode,
    config,
    pluginConfig: watchOptions(pluginConfig, plugin.allowedOptions),
    logger: createLogger(),
    runtime: createRuntime(),
    resolvePath: (/** @type {string} */ input) =>
      isClosed ? undefined : path.resolve(loader.strict ? plugin.root : ".", expandHome(input.trim())),
    lifecycle: {
      signal: registry.lifetime.signal,
      onDispose(/** @type {Function} */ dispose) {
        registry.disposers.push(dispose);
        return () =>
          void (registry.disposers = registry.disposers.filter((other) => other !== dispose));
      },
    },
  };
  return { api: fill(settings.api, ours, "api"), close: () => (isClosed = loader.strict) };
}
