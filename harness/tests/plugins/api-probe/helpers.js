// Calls the SDK's helpers and `api.runtime`, each with good arguments and with bad ones.

import { attempt, exact, shape } from "./record.js";

const KEY = "agent:Work:cron:nightly";
const type = (value) => typeof value;

/** By subpath and name: the lists of arguments, and how a result is shown if not exactly. */
const helpers = (config) => ({
  core: {
    definePluginEntry: [[[{ id: "a", name: "A", register() {} }], []], shape],
    emptyPluginConfigSchema: [[[]], (made) => exact([made.jsonSchema, made.safeParse({ a: 1 }).success])],
    buildJsonPluginConfigSchema: [[[{ type: "object", required: ["a"] }]], (made) => made.safeParse({}).success],
    buildMemorySystemPromptAddition: [[[{ availableTools: new Set() }]]],
    createSubsystemLogger: [[["probe"]], shape],
    generateSecureUuid: [[[]], (id) => id.length],
    jsonResult: [[[{ a: 1 }], []]],
    readStringParam: [[[{ a: " x " }, "a"], [{ a: 1 }, "a"], [{}, "a", { required: true }], [{ a_b: "x" }, "aB"]]],
    readNumberParam: [[[{ a: "2.5" }, "a"], [{ a: "x" }, "a"], [{}, "a", { required: true }], [{ a: 2.5 }, "a", { integer: true }]]],
    stringEnum: [[[["a", "b"]]]],
    optionalStringEnum: [[[["a"]]]],
    KeyedAsyncQueue: [[[]]],
  },
  "error-runtime": { formatErrorMessage: [[[new Error("text")], ["text"], [null], [{ a: 1 }]]] },
  routing: {
    parseAgentSessionKey: [[[KEY], ["main"], [undefined]]],
    resolveAgentIdFromSessionKey: [[[KEY], ["main"], [undefined]]],
    normalizeAgentId: [[[" My Agent! "], [""], [undefined]]],
    isCronSessionKey: [[[KEY], ["cron:x"], [undefined]]],
    isSubagentSessionKey: [[["agent:a:subagent:b"], [KEY], [undefined]]],
  },
  "string-coerce-runtime": {
    normalizeOptionalString: [[[" x "], [" "], [1]]],
    isRecord: [[[{}], [[]], [null]]],
  },
  "logging-core": { redactSensitiveText: [[["key sk-abcdefghijklmnopqrstuvwx"], ["plain"]]] },
  "state-paths": { resolveStateDir: [[[]]] },
  "temp-path": { resolvePreferredOpenClawTmpDir: [[[]]] },
  "text-utility-runtime": { resolveUserPath: [[["~/a"], [" "]]] },
  "agent-runtime": { resolveAgentDir: [[[config, "work"]]] },
  "runtime-config-snapshot": { getRuntimeConfig: [[[]], type] },
  "session-store-runtime": {
    resolveStorePath: [[[undefined, { agentId: "work" }], ["~/{agentId}.json", { agentId: "work" }]]],
    getSessionEntry: [[[{ sessionKey: "agent:main:none" }]]],
  },
  "process-runtime": {
    runCommandWithTimeout: [[[["echo", "x"], 9000], [["false"], { timeoutMs: 9000 }], [["no-such-program"], 9000]], (ran) => exact([ran.code, ran.stdout, ran.termination])],
  },
  "run-command": {
    runPluginCommandWithTimeout: [[[{ argv: ["echo", "x"], timeoutMs: 9000 }], [{ argv: [], timeoutMs: 9000 }]], (ran) => exact([ran.code, ran.stdout])],
  },
});

export async function callHelpers(api) {
  for (const [subpath, functions] of Object.entries(helpers(api.config))) {
    const module = await import(`openclaw/plugin-sdk/${subpath}`);
    for (const [name, [calls, show]] of Object.entries(functions)) {
      for (const [number, given] of calls.entries()) {
        await attempt(`${name} ${number + 1}`, () => module[name](...given), show);
      }
    }
  }

  const { runtime, config } = api;
  const members = {
    "frozen config": () => [Object.isFrozen(config), Object.isFrozen(config.plugins.slots)],
    "frozen options": () => [Object.isFrozen(api.pluginConfig), Object.isFrozen(api.pluginConfig.given)],
    "config.current": () => runtime.config.current().plugins.slots.contextEngine,
    "state.resolveStateDir": () => runtime.state.resolveStateDir(),
    "state.openKeyedStore": () => runtime.state.openKeyedStore({ namespace: "a", maxEntries: 1 }),
    "agent.resolveAgentDir": () => runtime.agent.resolveAgentDir(config, "main"),
    "logging.getChildLogger": () => shape(runtime.logging.getChildLogger({})),
    "logging.shouldLogVerbose": () => runtime.logging.shouldLogVerbose(),
    "events.onAgentEvent": () => type(runtime.events.onAgentEvent(() => {})),
    "modelAuth good": async () => type((await runtime.modelAuth.resolveApiKeyForProvider({ provider: "mock", cfg: config })).apiKey),
    "modelAuth bad": () => runtime.modelAuth.resolveApiKeyForProvider({ provider: "none", cfg: config }),
    resolvePath: () => [api.resolvePath("~/a"), api.resolvePath("/a")],
  };
  for (const [label, call] of Object.entries(members)) await attempt(label, call);
}
