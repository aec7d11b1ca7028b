import type { Call, Completion, Finding, HostId, Report, Request, Verdict } from "./generated/report.js";
import type { Scenario, Step } from "./generated/scenario.js";

export type { Comparison } from "./generated/comparison.js";
export type { Call, Completion, Finding, HostId, Report, Request, Scenario, Step, Verdict };

export interface RunOptions {
  /** The host profile. The default is the newest. */
  host?: HostId;
  /** A `ctxcheck.toml` or an `openclaw.json`. The default is the plugin's `ctxcheck.toml`. */
  config?: string | URL;
  /** The least level that makes the verdict `fail`. The default is `warning`. */
  failOn?: "error" | "warning";
  signal?: AbortSignal;
}

export interface RunResult {
  verdict: Verdict;
  /** What every rule found, the scenario's `expect` steps included. No baseline applies. */
  findings: Finding[];
  /** The host's calls to the plugin, with their parameters and results. */
  calls: Call[];
  /** What the agent's model got. */
  requests: Request[];
  /** What the summariser got, and what it answered. */
  completions: Completion[];
  /** The whole JSON report. */
  report: Report;
}

/**
 * Plays one scenario on a plugin. It rejects only for a mistake in the scenario, the options or the set-up.
 * @param plugin The plugin's folder, entry file or `.tgz`, or `builtin:NAME`.
 * @param scenario A scenario, the path of a YAML file, or a name that `ctxcheck scenarios` lists.
 */
export function runScenario(
  plugin: string | URL,
  scenario: Scenario | string | URL,
  options?: RunOptions,
): Promise<RunResult>;
