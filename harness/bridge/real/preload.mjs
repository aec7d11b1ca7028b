// Runs first in a real gateway's process, and sets the recorder up.

import { ChildProcess } from "node:child_process";
import module from "node:module";
import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { isMainThread } from "node:worker_threads";

import { guardNetwork } from "../guard/network.mjs";
import { inPlugin, report, serveCommands } from "./link.mjs";
import { arrange, settings } from "./plan.mjs";
import { installTaps, taps } from "./taps.mjs";
import { thrown } from "./thrown.mjs";
import { awaitTool, releaseTool } from "./tools.mjs";

const NAME = "ctxcheck.taps";
const IDLE = { millis: 40, utilization: 0.3, tries: 50 };

// The gateway's workers and children inherit this preload, but not the connection to ctxcheck.
const given = isMainThread && process.env.CTXCHECK_RECORDER;
delete process.env.CTXCHECK_RECORDER;
if (given) start(Object.assign(settings, JSON.parse(given)));

/** @param {typeof settings} settings */
function start({ host, url, token, network }) {
  Reflect.set(globalThis, Symbol.for(NAME), taps);
  installTaps(pathToFileURL(`${host}/`).href, `globalThis[Symbol.for("${NAME}")]`);
  const call = () => inPlugin.getStore() && String(inPlugin.getStore()?.call ?? "none");
  guardNetwork(network, (incident) => inPlugin.getStore() && reportIncident(incident), call);
  for (const stream of [process.stdout, process.stderr]) recordOutput(stream);
  reportDetachedChildren();
  process.on("uncaughtExceptionMonitor", recordUnhandled);
  process.on("unhandledRejection", recordUnhandled);

  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  /** @type {(path: string, body?: object) => Promise<unknown>} */
  const ask = (path, body) =>
    fetch(url + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) }).then(
      async (response) => ({ status: response.status, text: await response.text() }),
      (error) => ({ text: String(error) }),
    );
  serveCommands({
    plan: arrange,
    ready: () => ask("/readyz"),
    tool: (invocation) => ask("/tools/invoke", invocation),
    idle,
    awaitTool,
    releaseTool,
    liftQuarantine,
    keepCompiled: () => module.flushCompileCache(),
  });
}

/** Waits until the gateway's thread has little to do. */
async function idle() {
  for (let tries = 0; tries < IDLE.tries; tries++) {
    const before = performance.eventLoopUtilization();
    await sleep(IDLE.millis);
    if (performance.eventLoopUtilization(before).utilization < IDLE.utilization) return;
  }
}

/** Clears the quarantine, which avoids a restart between scenarios. Says whether it succeeded. */
function liftQuarantine() {
  const engines = Reflect.get(globalThis, Symbol.for("openclaw.contextEngineRegistryState"))?.quarantinedEngines;
  engines?.clear();
  return Boolean(engines);
}

/** Reports detached children. They leave the process group that ctxcheck kills. */
function reportDetachedChildren() {
  const prototype = /** @type {any} */ (ChildProcess.prototype);
  const { spawn } = prototype;
  /** @type {(this: ChildProcess, options: { detached?: boolean }) => unknown} */
  prototype.spawn = function (options) {
    const result = spawn.call(this, options);
    const tell = () => report("detached", { leader: this.pid });
    if (options.detached && this.pid) {
      tell();
      this.once("exit", tell);
    }
    return result;
  };
}

/**
 * Records a stream's output. The host logs its decisions, so output must stay in order with calls.
 * @param {NodeJS.WriteStream} stream
 */
function recordOutput(stream) {
  stream.write = (/** @type {string | Uint8Array} */ chunk, /** @type {any[]} */ ...rest) => {
    const text = Buffer.from(chunk).toString().trimEnd().toWellFormed();
    const caller = inPlugin.getStore();
    report("output", { text, during: caller?.call, byPlugin: Boolean(caller) });
    const done = rest.find((argument) => typeof argument === "function");
    if (done) process.nextTick(done);
    return true;
  };
}

/** @param {unknown} cause */
function recordUnhandled(cause) {
  const error = thrown(cause);
  if (inPlugin.getStore() || error.frames.length > 0) reportIncident({ kind: "unhandled", error });
}

/** @param {object} incident */
function reportIncident(incident) {
  report("incident", { during: inPlugin.getStore()?.call, incident });
}
