// Guards worker threads. Each has its own copy of Node's modules, so it runs this file before its
// own script.

import { syncBuiltinESMExports } from "node:module";
import threads from "node:worker_threads";

import { guardNetwork } from "./network.mjs";

const NAME = "ctxcheck.guard";

/** @typedef {import("./network.mjs").Network} Network */

/** @type {(network: Network, report?: (incident: any) => void) => void} */
export function guardWorkers(network, report) {
  /** @type {threads.BroadcastChannel | undefined} */
  let channel;
  const preload = JSON.stringify(import.meta.url);
  threads.setEnvironmentData(NAME, network);
  threads.Worker = class Worker extends threads.Worker {
    /**
     * @param {string | URL} script
     * @param {threads.WorkerOptions} [options]
     */
    constructor(script, options = {}) {
      if (report && !channel) {
        channel = new threads.BroadcastChannel(NAME).unref();
        channel.onmessage = (event) => report(Object(event).data);
      }
      // `--import` does not apply to a script that is given as text.
      const text =
        options.eval && `import(${preload}).then(() => (0, eval)(${JSON.stringify(script)}))`;
      super(text || script, {
        ...options,
        execArgv: [...(options.execArgv ?? []), `--import=${import.meta.url}`],
      });
    }
  };
}

if (!threads.isMainThread) {
  const network = /** @type {Network} */ (threads.getEnvironmentData(NAME));
  const channel = new threads.BroadcastChannel(NAME).unref();
  guardNetwork(network, (incident) => channel.postMessage(incident));
  guardWorkers(network);
  syncBuiltinESMExports();
}
