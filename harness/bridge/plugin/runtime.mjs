// The parts of `api.runtime` that context engines use. Each release exposes only the ones it has.

import fs from "node:fs";
import path from "node:path";

import { callback, settings } from "../host.mjs";
import { createLogger } from "../output.mjs";
import { runCommandWithTimeout } from "./programs.mjs";
import { sessions } from "./sessions.mjs";

const TRUSTED_STORES = [
  "openKeyedStore",
  "openSyncKeyedStore",
  "openBlobStore",
  "openChannelIngressQueue",
  "openChannelIngressDrain",
];
const MODEL = { provider: "mock", model: "m" };

/** @param {string} input */
export const expandHome = (input) => input.replace(/^~(?=$|\/)/, () => settings.folders.home);

/** @type {(agent: string | undefined, ...rest: string[]) => string} */
const inAgent = (agent, ...rest) =>
  path.join(settings.folders.state, "agents", agent || "main", ...rest);

/** Functions that return the host's paths, under the names that `api.runtime` and the SDK use. */
export const places = {
  resolveStateDir: () => settings.folders.state,
  resolveAgentWorkspaceDir: () => settings.folders.workspace,
  /** @type {(config: unknown, agent?: string) => string} */
  resolveAgentDir: (_config, agent) => inAgent(agent, "agent"),
  /** @type {(store?: string, options?: { agentId?: string }) => string} */
  resolveStorePath: (store, { agentId = "main" } = {}) =>
    store
      ? path.resolve(expandHome(store.replaceAll("{agentId}", agentId)))
      : inAgent(agentId, "sessions", "sessions.json"),
  /**
   * @type {(id: string, entry?: { sessionFile?: string }, options?: { agentId?: string }) =>
   *   string}
   */
  resolveSessionFilePath: (id, entry, options) =>
    entry?.sessionFile ?? inAgent(options?.agentId, "sessions", `${id}.jsonl`),
};

/**
 * Returns the scripted model's API key, for an engine that calls the model with its own client.
 * @param {any} request
 */
export async function resolveApiKey(request) {
  const provider = request?.provider ?? request?.model?.provider;
  const apiKey = settings.config.models.providers[provider]?.apiKey;
  if (!apiKey) throw new Error(`No API key found for provider "${provider}".`);
  return { apiKey, source: "models.json", mode: "api-key" };
}

/**
 * Rewrites the scratch `openclaw.json`. The running configuration stays as it is.
 * @param {unknown} nextConfig
 */
async function writeConfigFile(nextConfig) {
  const file = path.join(settings.folders.state, "openclaw.json");
  fs.writeFileSync(file, JSON.stringify(nextConfig, null, 2));
  return { path: file, nextConfig };
}

/** @param {{ mutate: (draft: unknown) => unknown }} change */
async function mutateConfigFile({ mutate }) {
  const draft = structuredClone(settings.config);
  return { result: await mutate(draft), ...(await writeConfigFile(draft)) };
}

/** @param {string} name */
function refuseStore(name) {
  throw new Error(`api.runtime.state.${name} is only for the host's own and official plugins`);
}

export function createRuntime() {
  const current = () => settings.config;
  const subscribe = () => () => {};
  return {
    version: settings.hostVersion,
    config: {
      current,
      loadConfig: current,
      writeConfigFile,
      mutateConfigFile,
      replaceConfigFile: (/** @type {{ nextConfig: unknown }} */ change) =>
        writeConfigFile(change.nextConfig),
    },
    llm: { complete: (/** @type {object} */ params) => callback("llm.complete")({ ...params, unbound: true }) },
    logging: { getChildLogger: () => createLogger(), shouldLogVerbose: () => false },
    state: {
      ...places,
      ...Object.fromEntries(TRUSTED_STORES.map((name) => [name, () => refuseStore(name)])),
    },
    system: { runCommandWithTimeout },
    agent: { ...places, session: { ...places, ...sessions }, defaults: MODEL },
    modelConfig: { resolveDefaultModelForAgent: () => ({ ...MODEL }) },
    channel: { session: places },
    events: { onAgentEvent: subscribe, onSessionTranscriptUpdate: subscribe },
    modelAuth: {
      getApiKeyForModel: resolveApiKey,
      getRuntimeAuthForModel: resolveApiKey,
      resolveApiKeyForProvider: resolveApiKey,
    },
  };
}
