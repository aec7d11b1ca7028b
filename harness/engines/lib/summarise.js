// Asks the session's model for summaries, and trusts no answer.

import { blocksOf, clip, quote, sizeOf, tokensIn } from "./messages.js";
import { joinsPrevious } from "./window.js";

/** @import { Llm, Message } from "./host.js" */
/** @import { Step } from "./window.js" */

const INSTRUCTIONS =
  "Summarise this part of a conversation for the assistant that will carry it on. Keep " +
  "decisions, names, numbers and open tasks. Answer with the summary alone.";
const MIN_PASSAGE_TOKENS = 2000;
const MIN_QUOTED_TOKENS = 64;
const MAX_SUMMARY_TOKENS = 1500;
const REFUSAL = /^I(?:['’]m sorry| am sorry| can['’]?t| cannot)\b.{0,200}$/;

/**
 * Parts the steps from `from` up to `to` into runs of about `limit` tokens, each as one text.
 * @param {Step[]} steps
 * @param {{ from: number, to: number }} range
 * @param {number} limit
 */
export function* passages(steps, { from, to }, limit) {
  while (from < to) {
    let end = from;
    // A short remainder joins the last run, since no summary of it would be shorter.
    const isLast = sizeOf(steps.slice(from, to).flat()) <= limit * 1.25;
    let size = sizeOf(steps[end++]);
    while (end < to && (isLast || (size += sizeOf(steps[end])) <= limit)) end += 1;
    while (end < to && joinsPrevious(steps, end)) end += 1;
    const quotes = steps.slice(from, end).flat().flatMap(quoteInParts);
    yield { from, to: end, text: joinWithin(quotes, Math.max(limit * 1.5, MIN_PASSAGE_TOKENS)) };
    from = end;
  }
}

/**
 * Quotes each text and tool call by itself, so that cutting a message leaves none of them out.
 * @param {Message} message
 */
function quoteInParts(message) {
  const parts = blocksOf(message).filter((block) => block.type === "text" || block.type === "toolCall");
  if (parts.length < 2) return [quote(message)];
  return parts.map((block) => quote({ ...message, content: [block] }));
}

/**
 * Cuts the longest quotes until all of them fit, so that none is left out.
 * @param {string[]} quotes
 * @param {number} room
 */
function joinWithin(quotes, room) {
  for (let each = room; ; each *= 0.8) {
    const text = quotes.map((said) => clip(said, each)).join("\n\n");
    if (tokensIn(text) <= room || each < MIN_QUOTED_TOKENS) return clip(text, room);
  }
}

/**
 * Throws unless the model gives a summary, and as soon as the signal is aborted.
 * @param {Llm} llm
 * @param {string} text
 * @param {{ budget: number, focus?: string, signal?: AbortSignal }} options
 */
export async function summarise(llm, text, { budget, focus, signal }) {
  const maxTokens = Math.ceil(Math.min(budget / 16, MAX_SUMMARY_TOKENS));
  signal?.throwIfAborted();
  const request = llm.complete({
    systemPrompt: focus ? `${INSTRUCTIONS}\nThe user asks: ${focus}` : INSTRUCTIONS,
    messages: [{ role: "user", content: text }],
    maxTokens,
    signal,
  });
  const answer = await unlessAborted(request, signal);
  const summary = answer.stopReason === "error" ? "" : answer.text.trim();
  if (REFUSAL.test(summary)) throw new Error("the model declined");
  if (summary === "") throw new Error("the model gave no summary");
  if (answer.stopReason === "length") throw new Error("the summary stops halfway");
  if (summary.includes(text.trim())) throw new Error("the model repeated its input");
  return clip(summary, Math.min(maxTokens, tokensIn(text)));
}

/**
 * @template T
 * @param {Promise<T>} work
 * @param {AbortSignal | undefined} signal
 * @returns {Promise<T>}
 */
function unlessAborted(work, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
