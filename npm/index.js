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

const OPTIONS = ["host", "config", "failOn", "signal"];
const DATA_KINDS = ["Object", "Array", "String", "Number", "Boolean", "Null", "Undefined"];

/** @type {typeof import("./index.d.ts").runScenario} */
export async function runScenario(plugin, scenario, options = {}) {
  checkOptions(options);
  const { host = "newest", config, failOn, signal } = options;
  const folder = await mkdtemp(join(tmpdir(), "ctxcheck-"));
  try {
    const file = join(folder, "report.json");
    const args = ["run", `--host=${host}`, "--no-baseline", "--trace", `--report=json=${file}`];
    args.push(await scenarioArgument(scenario, folder));
    if (failOn !== undefined) args.push(`--fail-on=${failOn}`);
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
 * Refuses an option that would have no effect, so that a test never passes without it.
 * @param {unknown} options
 */
function checkOptions(options) {
  const known = `the options are ${OPTIONS.join(", ")}`;
  if (Object.prototype.toString.call(options) !== "[object Object]") {
    throw new TypeError(`runScenario takes its options as an object; ${known}`);
  }
  const unknown = Object.keys(Object(options)).find((key) => !OPTIONS.includes(key));
  if (unknown !== undefined) throw new TypeError(`runScenario has no option \`${unknown}\`; ${known}`);
}

/**
 * Refuses a value that `JSON.stringify` would drop or empty, such as a function or a pattern.
 * @param {string} key
 * @param {unknown} value
 */
function onlyData(key, value) {
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (DATA_KINDS.includes(kind)) return value;
  throw new TypeError(`a scenario holds only plain data, and \`${key}\` is a ${kind}`);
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
  await writeFile(file, JSON.stringify(scenario, onlyData, 2));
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
