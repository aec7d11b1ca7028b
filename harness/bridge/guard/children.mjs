// Tracks the plugin's child processes. Reports how each one ends, which programs are not installed,
// and which children leave our process group, for a system whose kernel does not say.

import { AsyncResource } from "node:async_hooks";
import childProcess, { ChildProcess } from "node:child_process";
import { errorMonitor } from "node:events";
import { existsSync } from "node:fs";
import path from "node:path";

import { report } from "../host.mjs";
import { notify } from "../wire.mjs";
import { waitFor } from "./work.mjs";

/** The exit code of a shell that cannot find the program. */
const NOT_FOUND = 127;
const SHELL = /^(ba|da|z)?sh$/;

/** The children that are running. @type {Set<unknown>} */
export const running = new Set();

/**
 * Returns the name of the program that a command runs. For a shell, that is the first program in
 * its script.
 * @type {(file: unknown, args: unknown) => string}
 */
function programOf(file, args) {
  const name = path.basename(String(file));
  const at = SHELL.test(name) && Array.isArray(args) ? args.indexOf("-c") : -1;
  const script = at >= 0 ? String(Object(args)[at + 1]) : "";
  const [, quoted, bare] = /^\s*(?:\w+=\S*\s+)*(?:["']([^"']+)|([^\s;|&]+))/.exec(script) ?? [];
  return path.basename(quoted ?? bare ?? name);
}

/**
 * @param {{ program: string, cwd?: string | URL }} command
 * @param {any} error
 * @param {number | null} [code]
 */
function reportEnd({ program, cwd }, error, code) {
  // A missing working folder gives the same error as a missing program.
  const isMissing = error?.code === "ENOENT" && (!cwd || existsSync(cwd));
  if (isMissing || code === NOT_FOUND) report({ kind: "program-missing", program });
  else if (typeof code === "number") report({ kind: "program-exited", program, code });
}

function watchSynchronousStarts() {
  const starters = /** @type {any} */ (childProcess);
  for (const name of ["spawnSync", "execFileSync", "execSync"]) {
    const start = starters[name];
    starters[name] = (/** @type {any[]} */ ...command) => {
      const [file, args] = command;
      const usesShell = name === "execSync" || command.some((part) => part?.shell);
      const program = usesShell ? programOf("sh", ["-c", file]) : programOf(file, args);
      const cwd = command.find((part) => part?.cwd)?.cwd;
      try {
        const result = start(...command);
        reportEnd({ program, cwd }, result?.error, name === "spawnSync" ? result.status : 0);
        return result;
      } catch (error) {
        reportEnd({ program, cwd }, error, Object(error).status);
        throw error;
      }
    };
  }
}

export function watchChildren() {
  watchSynchronousStarts();
  const prototype = /** @type {any} */ (ChildProcess.prototype);
  const { spawn } = prototype;
  /** @type {(this: ChildProcess, options: { file: string, args?: string[], cwd?: string, detached?: boolean }) => unknown} */
  prototype.spawn = function (options) {
    const program = programOf(options.file, options.args);
    const onEnd = AsyncResource.bind(reportEnd.bind(null, { program, cwd: options.cwd }));
    const result = spawn.call(this, options);
    const { pid } = this;
    if (pid === undefined) {
      const events = /** @type {import("node:events")} */ (this);
      events.once(errorMonitor, (error) => onEnd(error));
      return result;
    }
    running.add(this);
    if (options.detached) notify("detached", { pid });
    this.once("exit", (code) => {
      running.delete(this);
      if (options.detached) notify("detached", { pid });
      // A program that the plugin stopped has not failed.
      onEnd(undefined, this.killed ? 0 : code);
    });
    waitFor(`program ${program}`, () => !running.has(this));
    return result;
  };
}
