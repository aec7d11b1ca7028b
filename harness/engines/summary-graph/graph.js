// Builds the graph. A summary names the range of steps that it stands for, so a higher summary
// holds lower ones as a range holds smaller ranges, and each leads back to the originals.

import { budgetOf, sizeOf, tokensIn } from "./lib/messages.js";
import { leaveToHost } from "./lib/runtime.js";
import { passages, summarise } from "./lib/summarise.js";
import { note } from "./lib/window.js";

/** @import { CompactParams, CompactResult } from "./lib/host.js" */
/** @import { Session, Summary } from "./lib/session.js" */

const DEFAULT_BUDGET = 32_000;
const MAX_LEAF_TOKENS = 12_000;
/** How many summaries make a higher one. */
const FAN_OUT = 4;
const MAX_SHOWN = 8;
/** A summary of fewer tokens than this would save nothing. */
const MIN_SAVING = 200;
const GUIDE =
  "Summaries of earlier steps follow. history_expand and history_search give the originals.";

/**
 * The message that shows the summaries, if there are any.
 * @param {Summary[]} summaries
 */
export function render(summaries) {
  return summaries.length === 0 ? [] : [note(`${GUIDE}\n\n${list(summaries)}`)];
}

/**
 * @param {Session} session
 * @param {CompactParams} params
 * @returns {Promise<CompactResult>}
 */
export async function compact(session, params) {
  const shownSize = () => sizeOf(render(session.summaries)) + session.size();
  const tokensBefore = shownSize();
  try {
    const saved = await grow(session, params, budgetOf(params, DEFAULT_BUDGET));
    if (!saved) return leaveToHost(params);
  } catch (error) {
    return { ok: false, compacted: false, reason: `the summary failed: ${error}` };
  }
  const summary = list(session.summaries);
  return { ok: true, compacted: true, result: { summary, tokensBefore, tokensAfter: shownSize() } };
}

/**
 * Summarises all but the last turns, and says whether that saved room. The graph changes only
 * once the model has given every summary.
 * @param {Session} session
 * @param {CompactParams} params
 * @param {number} budget
 * @param {number} [maxLeaves] With a limit, it may summarise only the oldest part.
 */
export async function grow(session, params, budget, maxLeaves = Infinity) {
  const llm = params.runtimeContext?.llm;
  const range = { from: session.horizon, to: session.nextHorizon(budget / 4) };
  const leafSize = Math.min(budget / 3, MAX_LEAF_TOKENS);
  const leaves = [...passages(session.steps, range, leafSize)].slice(0, maxLeaves);
  range.to = leaves.at(-1)?.to ?? range.to;
  const saving = session.size(range.from) - session.size(range.to);
  if (!llm || saving < MIN_SAVING) return false;

  const options = { budget, focus: params.customInstructions, signal: params.abortSignal };
  const shown = session.summaries;
  const added = [];
  for (const { from, to, text } of leaves) {
    const leaf = { from, to, text: await summarise(llm, text, options) };
    shown.push(leaf);
    added.push(leaf);
    while (shown.length > MAX_SHOWN || (shown.length > 1 && tokensIn(list(shown)) > budget / 8)) {
      const at = narrowestRun(shown);
      const run = shown.slice(at, at + FAN_OUT);
      const text = await summarise(llm, list(run), options);
      const higher = { from: run[0].from, to: run[run.length - 1].to, text };
      shown.splice(at, FAN_OUT, higher);
      added.push(higher);
    }
  }

  if (sizeOf(render(shown)) - sizeOf(render(session.summaries)) >= saving) return false;
  added.forEach((summary) => session.addSummary(summary));
  return true;
}

/**
 * Where the run of summaries that stands for the fewest steps begins. Joining that run keeps the
 * graph balanced, so that no text is summarised more often than it must be.
 * @param {Summary[]} shown
 */
function narrowestRun(shown) {
  const widths = shown.slice(FAN_OUT - 1).map((last, at) => last.to - shown[at].from);
  return Math.max(widths.indexOf(Math.min(...widths)), 0);
}

/** @param {Summary[]} summaries */
function list(summaries) {
  return summaries.map(({ from, to, text }) => `Steps ${from} to ${to - 1}: ${text}`).join("\n\n");
}
