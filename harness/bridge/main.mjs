// The bridge: runs one plugin as a gateway would, and records what it does. It never judges.

import { syncBuiltinESMExports } from "node:module";

import { abort, call, forget, release } from "./calls.mjs";
import { describe } from "./errors.mjs";
import { running, watchChildren } from "./guard/children.mjs";
import { guardFiles } from "./guard/files.mjs";
import { checkLoop, watchLoop } from "./guard/loop.mjs";
import { guardNetwork } from "./guard/network.mjs";
import { noteOwnChannels, settle, watchFetch } from "./guard/work.mjs";
import { guardWorkers } from "./guard/workers.mjs";
import { Unsupplied, forgetIncidents, report, settings, task } from "./host.mjs";
import { captureOutput } from "./output.mjs";
import { announceStop, unload } from "./plugin/lifetime.mjs";
import { load, reload } from "./plugin/load.mjs";
import { installClock } from "./simulation/clock.mjs";
import { arm } from "./simulation/faults.mjs";
import { watchFiles } from "./simulation/files.mjs";
import { watchSleeps } from "./simulation/locks.mjs";
import { installRandom, reseed } from "./simulation/random.mjs";
import { watchSqlite } from "./simulation/sqlite.mjs";
import { advance, countRepeatingTimers, installTimers } from "./simulation/timers.mjs";
import { listen, notify, send } from "./wire.mjs";

const PROTOCOL = 1;
const INTERNAL_ERROR = -32603;

/** @type {{ take(): unknown } | undefined} */
let probes;
/** @type {typeof import("./functions.mjs") | undefined} */
let functions;

/** @type {Record<string, (params: any) => unknown>} */
const controls = {
  async initialize(params) {
    adopt(params);
    if (settings.probes) probes = await (settings.trails ? import("./trails.mjs") : import("./probes.mjs"));
    if (settings.countsFunctions) functions = await import("./functions.mjs");
    guardOutput();
    // The guard must see a write first, so it is installed last.
    watchFiles();
    guardFiles();
    watchSqlite();
    watchSleeps();
    watchChildren();
    watchFetch();
    installClock(settings.now);
    installTimers();
    if (settings.seed) installRandom(settings.seed);
    arm(settings);
    syncBuiltinESMExports();
    process.on("uncaughtException", reportUnhandled).on("unhandledRejection", reportUnhandled);
    noteOwnChannels();
    notify("ready", {});
    const loaded = await load();
    if (!settings.inspect) watchLoop();
    return { protocol: PROTOCOL, features: ["references", "settle"], ...loaded };
  },
  async ask(params) {
    adopt(params);
    guardOutput();
    guardFiles();
    syncBuiltinESMExports();
    process.on("uncaughtException", () => {}).on("unhandledRejection", () => {});
    return (await import("./installed/ask.mjs")).answer(params.asked);
  },
  abort: ({ id }) => abort(id),
  forget({ seed }) {
    forget();
    forgetIncidents();
    if (seed) reseed(seed);
  },
  advance: ({ now }) => advance(now),
  arm,
  census: async (params) => (await import("./simulation/census.mjs")).census(params),
  release: ({ instance }) => release(instance),
  settle,
  coverage: () => probes?.take(),
  functions: () => functions?.take(),
  stopping: announceStop,
  reload,
  shutdown: unload,
  leftovers: () => ({ timers: countRepeatingTimers(), children: running.size }),
};

/** @param {object} params */
function adopt(params) {
  Object.assign(settings, params);
  // A plugin may pass these flags to a child or a worker, which would reject some of ours.
  process.execArgv = [];
}

/** Guards what the plugin prints, and what it sends over the network. */
function guardOutput() {
  captureOutput();
  guardNetwork(settings.network, reportContact, () => String(task.getStore()?.call ?? "none"));
  guardWorkers(settings.network, (incident) => reportContact({ ...incident, during: undefined }));
}

/**
 * Reports a contact with an address. The scratch folder differs from process to process, so a socket
 * in it is named as in the configuration.
 * @param {{ kind: string, address: string }} incident
 */
function reportContact(incident) {
  report({ ...incident, address: incident.address.replace(settings.folders.scratch, "{scratch}") });
}

/** @param {unknown} error */
function reportUnhandled(error) {
  if (!(error instanceof Unsupplied)) report({ kind: "unhandled", error: describe(error) });
}

listen(async ({ id, method = "", params }) => {
  try {
    if (!Object.hasOwn(controls, method)) return await call(Number(id), method, params);
    const result = (await controls[method](params)) ?? null;
    if (id !== undefined) send({ id, result });
  } catch (error) {
    send({ id, error: { code: INTERNAL_ERROR, message: String(Object(error).stack) } });
  }
}, checkLoop);
