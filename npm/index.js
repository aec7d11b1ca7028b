// Runs one scenario from a test. `index.d.ts` describes the interface.

import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { findBinary } from "./binary.js";

/** @import { Report } from "./generated/report.js" */

/** The exit codes that come with a report: a finding, and an incomplete run. */
const VERDICT_CODES = [1, 3];

/** @type {typeof import("./index.d.ts").runScenario} */
export async function runScenario(plugin, scenario, { host = "2026.9", config, failOn = "warning", signal } = {}) {
  const folder = await mkdtemp(join(tmpdir(), "ctxcheck-"));
  try {
    const file = join(folder, "report.json");
    const args = ["run", `--host=${host}`, `--fail-on=${failOn}`, "--no-baseline", "--trace", `--report=json=${file}`];
    args.push(await scenarioArgument(scenario, folder));
    if (config) args.push(`--config=${pathOf(config)}`);
    await start([...args, "--", pathOf(plugin)], signal);

    /** @type {Report} */
    const report = JSON.parse(await readFile(file, "utf8"));
    const { verdict, findings, traces } = report;
    const [calls, requests] = [traces.flatMap((it) => it.calls), traces.flatMap((it) => it.requests)];
    return { verdict, findings, calls, requests, completions: traces.flatMap((it) => it.completions), report };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/**
 * @param {Parameters<typeof runScenario>[1]} scenario
 * @param {string} folder
 */
async function scenarioArgument(scenario, folder) {
  if (typeof scenario === "string" && !/\.ya?ml$/i.test(scenario)) return `--scenario=${scenario}`;
  if (typeof scenario === "string" || scenario instanceof URL) return `--suite=${pathOf(scenario)}`;
  const file = join(folder, "scenario.yaml");
  // JSON is YAML too.
  await writeFile(file, JSON.stringify(scenario, null, 2));
  return `--suite=${file}`;
}

/** @param {string | URL} path */
const pathOf = (path) => (path instanceof URL ? fileURLToPath(path) : path);

/**
 * Rejects with the program's own message if it gives no verdict.
 * @param {string[]} args
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
function start(args, signal) {
  return new Promise((resolve, reject) => {
    execFile(findBinary(), args, { signal, maxBuffer: Infinity }, (error, output, errors) => {
      if (!error || (VERDICT_CODES.includes(Number(error.code)) && output)) resolve();
      else reject(signal?.aborted ? error : new Error(errors.trim() || error.message));
    });
  });
}
