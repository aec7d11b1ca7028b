// Runs ctxcheck for the Action: annotations, the job summary, outputs, and the same exit code.

import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const FILES = { json: "json", junit: "xml", sarif: "sarif", html: "html", markdown: "md" };
const SET_UP_ERROR = 2;
const INCOMPLETE = 3;

/**
 * @typedef {{ path: string, line: number, column: number }} Place
 * @typedef {{ rule: string, level: string, title: string, message: string, help: string,
 *   replay: string, place: Place | null, fails: boolean, confirmed: boolean, baselined: boolean }} Finding
 * @typedef {{ verdict: string, findings: Finding[], stale: { rule: string, cause: string }[] }} Report
 */

/**
 * Splits at blanks outside quotes. No shell sees the text, so nothing in it is expanded.
 * @param {string} text
 */
function words(text) {
  const found = text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return found.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

/**
 * @param {"error" | "warning" | "notice"} kind
 * @param {Record<string, string | number>} properties
 * @param {string} message
 */
function annotate(kind, properties, message) {
  /** @type {(text: string | number, special: RegExp) => string} */
  const escape = (text, special) =>
    String(text)
      .replace(/[^\P{Cc}\n]|\p{Bidi_Control}/gu, "\ufffd")
      .replace(/#(?=#\w*\[)/g, "#\\")
      .replace(special, encodeURIComponent);
  const pairs = Object.entries(properties).map(([name, value]) => `${name}=${escape(value, /[%\n:,]/g)}`);
  console.log(`::${kind} ${pairs.join(",")}::${escape(message, /[%\n]/g)}`);
}

/** @param {Report} report */
function annotateAll(report) {
  for (const finding of report.findings.filter(({ baselined }) => !baselined)) {
    const isWarning = finding.confirmed && finding.level === "warning";
    const { place } = finding;
    annotate(
      finding.fails ? "error" : isWarning ? "warning" : "notice",
      { title: `${finding.rule}: ${finding.title}`, ...(place && { file: place.path, line: place.line }) },
      `${finding.message}\nhelp: ${finding.help}\nreplay: ${finding.replay}`,
    );
  }
  for (const { rule, cause } of report.stale) {
    annotate("error", { title: "Stale in the baseline" }, `${rule} (${cause}) is gone. Run \`ctxcheck baseline\`.`);
  }
  if (report.verdict === "incomplete") {
    annotate("error", { title: "ctxcheck" }, "The run is incomplete. The summary says why.");
  }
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
  const args = [
    "run",
    ...(env.CTXCHECK_TARGET ? [env.CTXCHECK_TARGET] : []),
    ...["--fail-on", env.CTXCHECK_FAIL_ON || "error", "--shard", env.CTXCHECK_SHARD || "1/1"],
    ...Object.entries(FILES).flatMap(([kind, ending]) => ["--report", `${kind}=${folder}/report.${ending}`]),
    ...words(env.CTXCHECK_ARGS ?? ""),
  ];
  const run = spawnSync(env.CTXCHECK_BINARY || "ctxcheck", args, { stdio: "inherit" });
  if (!existsSync(`${folder}/report.json`)) {
    annotate("error", { title: "ctxcheck" }, run.error?.message ?? "The run gave no report. The log says why.");
    return run.status || SET_UP_ERROR;
  }
  /** @type {Report} */
  const report = JSON.parse(readFileSync(`${folder}/report.json`, "utf8"));
  annotateAll(report);
  append(env.GITHUB_OUTPUT, `verdict=${report.verdict}\nreports=${folder}\n`);
  append(env.GITHUB_STEP_SUMMARY, readFileSync(`${folder}/report.md`, "utf8"));
  return run.status ?? INCOMPLETE;
}

process.exitCode = check();
