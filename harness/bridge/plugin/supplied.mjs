// Implements the SDK exports that context engines use. Each release exposes only the ones it has.

import path from "node:path";

import { callback, settings, task } from "../host.mjs";
import { createLogger } from "../output.mjs";
import * as programs from "./programs.mjs";
import { registry } from "./registry.mjs";
import { expandHome, places, resolveApiKey } from "./runtime.mjs";
import { sessions } from "./sessions.mjs";

const SECRETS =
  /\b(?:sk-|ghp_|github_pat_|xox[a-z]-|gsk_|AIza|npm_)[\w-]{10,}|(?<=\bBearer )[\w.+/=-]{18,}/g;

/** @param {unknown} key */
function parseAgentSessionKey(key) {
  const [, agentId, rest] =
    /^agent:([^:]+):(.+)$/.exec(
      String(key ?? "")
        .trim()
        .toLowerCase(),
    ) ?? [];
  return rest ? { agentId, rest } : null;
}

/**
 * Checks only which keys the options have.
 * @type {(schema: any, data: any) => boolean}
 */
const hasValidKeys = ({ required = [], properties = {}, additionalProperties }, data) =>
  required.every((/** @type {string} */ key) => key in Object(data)) &&
  (additionalProperties !== false || Object.keys(data ?? {}).every((key) => key in properties));

/** @type {(jsonSchema: object, options?: object) => object} */
const configSchema = (jsonSchema, options) => ({
  safeParse: (/** @type {unknown} */ data) =>
    hasValidKeys(jsonSchema, data)
      ? { success: true, data }
      : { success: false, error: { issues: [{ path: [], message: "the options do not meet the schema" }] } },
  jsonSchema,
  ...options,
});

const emptyPluginConfigSchema = () =>
  configSchema({ type: "object", additionalProperties: false, properties: {} });

/** @type {(subsystem: string) => object} */
function createSubsystemLogger(subsystem) {
  const logger = createLogger(`[${subsystem}] `);
  const child = (/** @type {string} */ name) => createSubsystemLogger(`${subsystem}/${name}`);
  return {
    ...logger,
    subsystem,
    trace: logger.debug,
    fatal: logger.error,
    raw: logger.info,
    isEnabled: () => true,
    child,
  };
}

/** @type {(values: Iterable<string>, options?: object) => object} */
const stringEnum = (values, options) => ({ enum: [...values], type: "string", ...options });

/** Runs tasks that have the same key one after another. */
class KeyedAsyncQueue {
  /** @type {Map<string, Promise<unknown>>} */
  #tails = new Map();

  /** @type {<T>(key: string, job: () => Promise<T>) => Promise<T>} */
  enqueue(key, job) {
    const result = (this.#tails.get(key) ?? Promise.resolve()).then(job);
    /** @type {Promise<unknown>} */
    const tail = result
      .catch(() => {})
      .then(() => this.#tails.get(key) === tail && this.#tails.delete(key));
    this.#tails.set(key, tail);
    return result;
  }
}

/**
 * Returns a function that reads one argument of a tool, and converts it with `read`.
 * @param {(value: unknown, options?: any) => unknown} read
 */
function argumentReader(read) {
  /**
   * @type {(args: Record<string, unknown>, name: string, options?: { required?: boolean }) =>
   *   unknown}
   */
  return (args, name, options) => {
    const snakeCase = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    const value = read(args[name] ?? args[snakeCase], options);
    if (value === undefined && options?.required) throw new Error(`${name} required`);
    return value;
  };
}

/** @param {unknown} value */
const normalizeOptionalString = (value) => (typeof value === "string" && value.trim()) || undefined;

/** @type {(value: unknown, options?: { integer?: boolean }) => number | undefined} */
function finiteNumber(value, options) {
  const number = Number.parseFloat(String(value));
  return [options?.integer ? Math.trunc(number) : number].find(Number.isFinite);
}

/** @type {(key: unknown, fallback?: string) => string} */
function resolveAgentIdFromSessionKey(key, fallback) {
  const agentId = parseAgentSessionKey(key)?.agentId ?? fallback;
  if (!agentId && settings.loader.discovery) throw new Error("the session key names no agent");
  return agentId ?? "main";
}

const memoryAddition = () => task.getStore()?.memory ?? undefined;

/** @type {Record<string, unknown>} */
export const supplied = {
  ...places,
  ...programs,
  ...sessions,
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
    configSchema(
      { type: "object" },
      { safeParse: (/** @type {unknown} */ value) => schema.safeParse(value), ...options },
    ),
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
  redactSensitiveText: (/** @type {string} */ text) =>
    text?.replace(SECRETS, (secret) => `${secret.slice(0, 6)}…${secret.slice(-4)}`),
  onDiagnosticEvent: () => () => {},
  parseAgentSessionKey,
  resolveAgentIdFromSessionKey,
  resolveDefaultAgentId: () => "main",
  normalizeAgentId: (/** @type {string | undefined} */ id) =>
    id
      ?.trim()
      .toLowerCase()
      .replace(/[^\w-]+/g, "-")
      .replace(/^-+|-+$/g, "") || "main",
  isCronSessionKey: (/** @type {unknown} */ key) => /^agent:[^:]+:cron:/i.test(String(key).trim()),
  isSubagentSessionKey: (/** @type {unknown} */ key) =>
    /^(agent:[^:]+:)?subagent:/i.test(String(key).trim()),
  resolveApiKeyForProvider: resolveApiKey,
  resolvePreferredOpenClawTmpDir: () => process.env.TMPDIR,
  formatErrorMessage: (/** @type {any} */ error) => String(error?.message ?? (typeof error === "object" ? JSON.stringify(error) : error)),
  generateSecureUuid: () => crypto.randomUUID(),
  jsonResult: (/** @type {unknown} */ details) => ({
    content: [{ type: "text", text: JSON.stringify(details, null, 2) }],
    details,
  }),
  readStringParam: argumentReader(normalizeOptionalString),
  readNumberParam: argumentReader(finiteNumber),
  normalizeOptionalString,
  isRecord: (/** @type {unknown} */ value) =>
    typeof value === "object" && value !== null && !Array.isArray(value),
  resolveUserPath: (/** @type {string} */ input) => input.trim() && path.resolve(expandHome(input.trim())),
  getRuntimeConfig: () => settings.config,
  loadConfig: () => settings.config,
  KeyedAsyncQueue,
  // The modelled gateway has no memory plugin, and so no embedding provider.
  listMemoryEmbeddingProviders: () => [],
  getMemoryEmbeddingProvider: () => undefined,
  stringEnum,
  optionalStringEnum: stringEnum,
};
