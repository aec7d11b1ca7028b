// Runs ctxcheck for the Action: annotations, the job summary, outputs, and the same exit code.

import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const DIFF_FILES = { json: "json", html: "html", markdown: "md" };
const RUN_FILES = { ...DIFF_FILES, junit: "xml", sarif: "sarif" };
const SET_UP_ERROR = 2;
const INCOMPLETE = 3;
/** `args` may choose another format, which has no annotations. */
const CHOOSES_FORMAT = /^--format(=|$)/;

/**
 * Splits at blanks outside quotes. No shell sees the text, so nothing in it is expanded.
 * @param {string} text
 */
function words(text) {
  const found = text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return found.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

/**
 * @param {string | undefined} file
 * @param {string} text
 */
function append(file, text) {
  if (file) appendFileSync(file, text);
}

function check() {
  const { env } = process;
  const folder = mkdtempSync(join(env.RUNNER_TEMP ?? tmpdir(), "ctxcheck-"));
  const more = words(env.CTXCHECK_ARGS ?? "");
  const files = env.CTXCHECK_BASE ? DIFF_FILES : RUN_FILES;
  const args = [
    ...(env.CTXCHECK_BASE ? ["diff", `--base=${env.CTXCHECK_BASE}`] : ["run", "--shard", env.CTXCHECK_SHARD || "1/1"]),
    ...(env.CTXCHECK_TARGET ? [env.CTXCHECK_TARGET] : []),
    ...(more.some((word) => CHOOSES_FORMAT.test(word)) ? [] : ["--format", "github"]),
    ...["--fail-on", env.CTXCHECK_FAIL_ON || "warning"],
    ...Object.entries(files).flatMap(([kind, ending]) => ["--report", `${kind}=${folder}/report.${ending}`]),
    ...more,
  ];
  const run = spawnSync(env.CTXCHECK_BINARY || "ctxcheck", args, { stdio: "inherit" });
  if (!existsSync(`${folder}/report.json`)) {
    const why = run.error ? "ctxcheck cannot be started." : "The run gave no report. The log says why.";
    console.log(`::error title=ctxcheck::${why}`);
    return run.status || SET_UP_ERROR;
  }
  /** @type {{ verdict: string }} */
  const report = JSON.parse(readFileSync(`${folder}/report.json`, "utf8"));
  append(env.GITHUB_OUTPUT, `verdict=${report.verdict}\nreports=${folder}\n`);
  append(env.GITHUB_STEP_SUMMARY, readFileSync(`${folder}/report.md`, "utf8"));
  return run.status ?? INCOMPLETE;
}

process.exitCode = check();
