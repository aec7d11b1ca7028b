// Runs a program for a plugin whose backend is a command-line tool.

import { execFile } from "node:child_process";

/** The exit code of `timeout(1)`. The host reports it for a program that timed out. */
const TIMED_OUT = 124;
/** How long a program has between SIGTERM and SIGKILL. */
const GRACE_MS = 300;

/**
 * @typedef {object} Options
 * @property {number} [timeoutMs]
 * @property {number} [noOutputTimeoutMs]
 * @property {string} [cwd]
 * @property {string} [input]
 * @property {NodeJS.ProcessEnv} [env] Added to `baseEnv`.
 * @property {NodeJS.ProcessEnv} [baseEnv]
 * @property {AbortSignal} [signal]
 */

/** @typedef {{ code: number | null, stdout: string, stderr: string }} Output */

/**
 * Runs a program. Rejects only if the program cannot be started.
 * @param {string[]} argv
 * @param {number | Options} limitOrOptions
 * @returns {Promise<Output & Record<string, unknown>>}
 */
export function runCommandWithTimeout([program = "", ...args], limitOrOptions) {
  const options =
    typeof limitOrOptions === "number" ? { timeoutMs: limitOrOptions } : limitOrOptions;
  const { cwd, baseEnv = process.env, signal } = options;
  const env = { ...baseEnv, ...options.env };
  return new Promise((resolve, reject) => {
    /** @type {string | undefined} */
    let stoppedFor;
    const child = execFile(program, args, { cwd, env, maxBuffer: Infinity }, finish);
    const deadline = stopAfter(options.timeoutMs, "timeout");
    const silence = stopAfter(options.noOutputTimeoutMs, "no-output-timeout");
    const abort = () => stop("signal");
    for (const stream of [child.stdout, child.stderr]) stream?.on("data", () => silence?.refresh());
    // A program need not read its input.
    child.stdin?.on("error", () => {}).end(options.input);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);

    /** @type {(delay: number | undefined, reason: string) => NodeJS.Timeout | undefined} */
    function stopAfter(delay, reason) {
      return delay ? setTimeout(stop, delay, reason) : undefined;
    }

    /** @param {string} reason */
    function stop(reason) {
      stoppedFor ??= reason;
      // The program's own children may hold these open.
      for (const stream of [child.stdout, child.stderr]) stream?.destroy();
      child.kill();
      setTimeout(() => child.kill("SIGKILL"), GRACE_MS).unref();
    }

    /** @type {(error: unknown, stdout: string, stderr: string) => void} */
    function finish(error, stdout, stderr) {
      [deadline, silence].forEach(clearTimeout);
      signal?.removeEventListener("abort", abort);
      const { pid, exitCode, signalCode, killed } = child;
      if (pid === undefined) return reject(error);
      const termination = stoppedFor ?? (signalCode ? "signal" : "exit");
      const code = termination.endsWith("timeout") ? TIMED_OUT : exitCode;
      const noOutputTimedOut = termination === "no-output-timeout";
      const ending = { code, signal: signalCode, killed, termination, noOutputTimedOut };
      resolve({ pid, stdout, stderr, ...ending });
    }
  });
}

/**
 * Runs a program and never rejects: every failure is returned as an exit code and a message.
 * @param {Options & { argv: string[] }} command
 * @returns {Promise<Output>}
 */
export async function runPluginCommandWithTimeout({ argv, timeoutMs, cwd, env }) {
  try {
    const ran = await runCommandWithTimeout(argv, { timeoutMs, cwd, env });
    const note = ran.termination === "timeout" ? `command timed out after ${timeoutMs}ms` : "";
    return { code: ran.code ?? 1, stdout: ran.stdout, stderr: ran.stderr || note };
  } catch (error) {
    return { code: 1, stdout: "", stderr: /** @type {Error} */ (error).message };
  }
}
