// Keeps count of the plugin's child processes, and names those that leave our process group.

import { ChildProcess } from "node:child_process";

import { notify } from "../wire.mjs";
import { running, waitFor } from "./work.mjs";

export function watchChildren() {
  const prototype = /** @type {any} */ (ChildProcess.prototype);
  const { spawn } = prototype;
  /** @type {(this: ChildProcess, options: { detached?: boolean }) => unknown} */
  prototype.spawn = function (options) {
    const result = spawn.call(this, options);
    const { pid } = this;
    if (pid === undefined) return result;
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
