// Keeps count of the plugin's child processes. It names those that leave our process group, and
// programs that are not installed.

import childProcess, { ChildProcess } from "node:child_process";
import { errorMonitor } from "node:events";

import { report } from "../host.mjs";
import { notify } from "../wire.mjs";
import { running, waitFor } from "./work.mjs";

/** @param {any} error */
function noticeMissing(error) {
  if (error?.code === "ENOENT") report({ kind: "program-missing", program: String(error.path) });
}

function watchSynchronousStarts() {
  const starters = /** @type {any} */ (childProcess);
  for (const name of ["spawnSync", "execFileSync"]) {
    const start = starters[name];
    starters[name] = (/** @type {unknown[]} */ ...command) => {
      try {
        const result = start(...command);
        noticeMissing(result?.error);
        return result;
      } catch (error) {
        noticeMissing(error);
        throw error;
      }
    };
  }
}

export function watchChildren() {
  watchSynchronousStarts();
  const prototype = /** @type {any} */ (ChildProcess.prototype);
  const { spawn } = prototype;
  /** @type {(this: ChildProcess, options: { detached?: boolean }) => unknown} */
  prototype.spawn = function (options) {
    const result = spawn.call(this, options);
    const { pid } = this;
    if (pid === undefined) {
      /** @type {import("node:events")} */ (this).once(errorMonitor, noticeMissing);
      return result;
    }
    running.add(this);
    if (options.detached) notify("detached", { pid });
    this.once("exit", () => {
      running.delete(this);
      if (options.detached) notify("detached", { pid });
    });
    waitFor(() => !running.has(this));
    return result;
  };
}
