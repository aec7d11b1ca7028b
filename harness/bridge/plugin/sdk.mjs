// `openclaw/plugin-sdk/*`: the real release's subpaths and names, and our own code behind those
// that context engines use.

import { callback, report, settings, task, unsupplied } from "../host.mjs";
import { createLogger } from "../output.mjs";
import { askNow } from "../wire.mjs";
import { registry } from "./registry.mjs";
import { places, resolveApiKey } from "./runtime.mjs";

const SPECIFIER = /^@?openclaw\/(plugin-sdk(?:\/.+?)?)(?:\.js)?$/;
const SECRETS = /\b(?:sk-|ghp_|github_pat_|xox[a-z]-|gsk_|AIza|npm_)[\w-]{10,}|(?<=\bBearer )[\w.+/=-]{18,}/g;

/** @param {string} specifier */
export const isSdk = (specifier) => SPECIFIER.test(specifier) && (settings.loader.strict || specifier[0] !== "@");

/** @param {unknown} key */
function parseAgentSessionKey(key) {
  const [, agentId, rest] = /^agent:([^:]+):(.+)$/.exec(String(key ?? "").trim().toLowerCase()) ?? [];
  return rest ? { agentId, rest } : null;
}

/** @type {(jsonSchema: object, options?: object) => object} */
const configSchema = (jsonSchema, options) => ({
  safeParse: (/** @type {unknown} */ data) => ({ success: true, data }),
  jsonSchema,
  ...options,
});

const emptyPluginConfigSchema = () => configSchema({ type: "object", additionalProperties: false, properties: {} });

/** @type {(subsystem: string) => object} */
function createSubsystemLogger(subsystem) {
  const logger = createLogger(`[${subsystem}] `);
  const child = (/** @type {string} */ name) => createSubsystemLogger(`${subsystem}/${name}`);
  return { ...logger, subsystem, trace: logger.debug, fatal: logger.error, raw: logger.info, isEnabled: () => true, child };
}

/** @type {(values: Iterable<string>, options?: object) => object} */
const stringEnum = (values, options) => ({ type: "string", enum: [...values], ...options });

const memoryAddition = () => task.getStore()?.memory ?? undefined;

/** @type {Record<string, unknown>} */
const supplied = {
  ...places,
  DEFAULT_ACCOUNT_ID: "default",
  DEFAULT_AGENT_ID: "main",
  DEFAULT_MAIN_KEY: "main",
  definePluginEntry: (/** @type {any} */ { configSchema = emptyPluginConfigSchema, ...entry }) => ({
    ...entry,
    get configSchema() {
      return typeof configSchema === "function" ? configSchema() : configSchema;
    },
  }),
  emptyPluginConfigSchema,
  buildJsonPluginConfigSchema: configSchema,
  /** @type {(schema: any, options?: object) => object} */
  buildPluginConfigSchema: (schema, options) =>
    configSchema({ type: "object" }, { safeParse: (/** @type {unknown} */ value) => schema.safeParse(value), ...options }),
  /** @type {(id: string, factory: Function) => object} */
  registerContextEngine(id, factory) {
    if (!task.getStore()?.isDiscovery) registry.engines.set(id, factory);
    return { ok: true };
  },
  delegateCompactionToRuntime: callback("compaction.delegate"),
  readVisibleSessionTranscriptMessageEntries: callback("transcript.read"),
  readSessionTranscriptVisibleMessageDelta: callback("transcript.delta"),
  buildMemorySystemPromptAddition: memoryAddition,
  prepareMemorySystemPromptAddition: async () => memoryAddition(),
  createSubsystemLogger,
  getChildLogger: () => createLogger(),
  redactSensitiveText: (/** @type {string} */ text) => text?.replace(SECRETS, (secret) => `${secret.slice(0, 6)}…${secret.slice(-4)}`),
  onDiagnosticEvent: () => () => {},
  parseAgentSessionKey,
  resolveAgentIdFromSessionKey: (/** @type {unknown} */ key) => parseAgentSessionKey(key)?.agentId ?? "main",
  resolveDefaultAgentId: () => "main",
  normalizeAgentId: (/** @type {string | undefined} */ id) => id?.trim().toLowerCase().replace(/[^\w-]+/g, "-") || "main",
  isCronSessionKey: (/** @type {unknown} */ key) => /^agent:[^:]+:cron:/i.test(String(key).trim()),
  isSubagentSessionKey: (/** @type {unknown} */ key) => /^(agent:[^:]+:)?subagent:/i.test(String(key).trim()),
  resolveApiKeyForProvider: resolveApiKey,
  resolvePreferredOpenClawTmpDir: () => process.env.TMPDIR,
  formatErrorMessage: (/** @type {any} */ error) => String(error?.message ?? error),
  generateSecureUuid: () => crypto.randomUUID(),
  jsonResult: (/** @type {unknown} */ details) => ({ content: [{ type: "text", text: JSON.stringify(details, null, 2) }], details }),
  stringEnum,
  optionalStringEnum: stringEnum,
};

/** @type {Map<string, object>} */
const modules = new Map();

/** @type {(exports: object, name: string, specifier: string) => void} */
function provide(exports, name, specifier) {
  const whole = `${name} from ${specifier}`;
  const stub = Object.hasOwn(supplied, name) ? supplied[name] : unsupplied(whole);
  // A constant or a schema is used by being read, and a function only by being called.
  const isValue = !Object.hasOwn(supplied, name) && /^[A-Z\d_]+$|^[A-Z]\w*Schema$|^z$|^Type$/.test(name);
  const get = () => {
    if (isValue) report({ kind: "unsupplied", name: whole });
    return stub;
  };
  Object.defineProperty(exports, name, { get, enumerable: !isValue });
}

/** @param {string} specifier */
export function sdkModule(specifier) {
  const subpath = SPECIFIER.exec(specifier)?.[1] ?? "";
  let exports = modules.get(subpath);
  if (exports) return exports;
  /** @type {string[] | null} */
  const names = askNow("module.sdk", { subpath });
  if (!names) {
    const error = new Error(`Cannot find module '${specifier}'`);
    throw Object.assign(error, { code: "MODULE_NOT_FOUND", specifier });
  }
  exports = {};
  for (const name of new Set(names)) provide(exports, name, `openclaw/${subpath}`);
  modules.set(subpath, exports);
  return exports;
}

/** @param {string} specifier */
export function explainMissingSubpath(specifier) {
  const message = `the plugin imports "${specifier}", which OpenClaw ${settings.hostVersion} does not have`;
  const help = specifier.endsWith("/plugin-sdk")
    ? 'import from a subpath, such as "openclaw/plugin-sdk/core"'
    : "import from a subpath that this release exports, or declare the hosts that the plugin needs in `openclaw.compat.pluginApi`";
  return { cause: "sdk-import", message, help };
}
