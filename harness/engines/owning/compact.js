// Folds all but the last turns into the session's one summary.

import { budgetOf, sizeOf } from "./lib/messages.js";
import { leaveToHost } from "./lib/runtime.js";
import { passages, summarise } from "./lib/summarise.js";
import { note } from "./lib/window.js";

/** @import { CompactParams, CompactResult } from "./lib/host.js" */
/** @import { Session } from "./lib/session.js" */

const DEFAULT_BUDGET = 32_000;
/** A summary of fewer tokens than this would save nothing. */
const MIN_SAVING = 200;
/** OpenClaw 2026.3 gives engines no model. */
const NO_MODEL = "Older messages were dropped without a summary, since no model was available.";

/**
 * @param {Session} session
 * @param {CompactParams} params
 * @returns {Promise<CompactResult>}
 */
export async function compact(session, params) {
  const budget = budgetOf(params, DEFAULT_BUDGET);
  const hasOverflowed = params.compactionTarget === "budget";
  if (hasOverflowed && !params.runtimeContext?.llm) {
    // The provider has refused the context, whatever the budget says. A host that has no model
    // cannot be left to compact either, so at most half of the context stays.
    params = { ...params, tokenBudget: Math.min(budget, session.size() * 2) };
  } else if (hasOverflowed && session.size(session.nextHorizon(budget / 4)) > budget / 2) {
    // A turn gets only a few compactions, and a summary that spares the newest step would waste one.
    const result = await leaveToHost(params);
    if (result.compacted || !result.ok) return result;
  }
  return (await fold(session, params)) ?? leaveToHost(params);
}

/**
 * Returns `undefined` if a summary would save nothing.
 * @param {Session} session
 * @param {CompactParams} params
 * @param {number} [maxRequests] With a limit, it may summarise only the oldest part.
 * @returns {Promise<CompactResult | undefined>}
 */
export async function fold(session, params, maxRequests = Infinity) {
  const budget = budgetOf(params, DEFAULT_BUDGET);
  const range = { from: session.horizon, to: session.nextHorizon(budget / 4) };
  const newPassages = [...passages(session.steps, range, budget / 3)].slice(0, maxRequests);
  range.to = newPassages.at(-1)?.to ?? range.to;
  const [sizeBefore, sizeAfter] = [session.size(range.from), session.size(range.to)];
  if (sizeBefore - sizeAfter < MIN_SAVING) return undefined;

  const previous = session.summaries.at(-1);
  let text;
  try {
    text = await extend(previous?.text, newPassages, params);
  } catch (error) {
    return { ok: false, compacted: false, reason: `the summary failed: ${error}` };
  }

  const tokensBefore = sizeBefore + (previous ? sizeOf([note(previous.text)]) : 0);
  const tokensAfter = sizeAfter + sizeOf([note(text)]);
  if (tokensAfter >= tokensBefore) return undefined;
  try {
    session.addSummary({ from: previous?.from ?? range.from, to: range.to, text });
  } catch (error) {
    return { ok: false, compacted: false, reason: `the summary was not stored: ${error}` };
  }
  return { ok: true, compacted: true, result: { summary: text, tokensBefore, tokensAfter } };
}

/**
 * The summary, brought up to date one passage at a time so that each request fits the model.
 * @param {string | undefined} summary
 * @param {Iterable<{ text: string }>} newPassages
 * @param {CompactParams} params
 */
async function extend(summary = "", newPassages, params) {
  const llm = params.runtimeContext?.llm;
  if (!llm) return summary || NO_MODEL;
  const options = {
    budget: budgetOf(params, DEFAULT_BUDGET),
    focus: params.customInstructions,
    signal: params.abortSignal,
  };
  for (const { text } of newPassages) {
    const soFar = summary ? `Summary so far: ${summary}\n\n` : "";
    summary = await summarise(llm, soFar + text, options);
  }
  return summary;
}
