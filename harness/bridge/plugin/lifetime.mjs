// Starts and stops a registered plugin, as the gateway's own start and stop do.

import { summarise } from "../errors.mjs";
import { Unsupplied, settings } from "../host.mjs";
import { createLogger, log } from "../output.mjs";
import { discovered, inspectTools, registry, runHook } from "./registry.mjs";

/** How long a gateway's start or stop waits for one service or hook. */
const SERVICE_MS = 5000;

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
export async function tolerate(what, part) {
  const problem = await attempt(part);
  if (problem) log(`${what} threw ${problem}`);
}

/** Starts the plugin's services, and runs its `gateway_start` hooks. */
export async function start() {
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
  for (const offer of registry.tools) {
    if (offer.names.length === 0 || settings.describesTools)
      await tolerate("a tool's factory", () => inspectTools(offer));
  }
}

/**
 * Runs the first part of a clean stop. The host then ends its sessions, and stops services last.
 */
export async function announceStop() {
  await tolerate("a gateway_stop handler", () =>
    runHook("gateway_stop", { reason: "gateway stopping" }, { port: 0 }),
  );
}

export async function stopServices() {
  for (const service of registry.services.toReversed()) {
    await tolerate(`stopping the service "${service.id}"`, () => service.stop?.(serviceContext()));
  }
}

/** Stops the services, and ends both registrations. */
export async function unload() {
  await stopServices();
  for (const { lifetime, disposers } of [registry, discovered]) {
    lifetime.abort();
    for (const dispose of disposers.toReversed())
      await tolerate("an onDispose handler", () => dispose());
  }
}
