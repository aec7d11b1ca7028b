// Fits a history into a budget, without parting a tool call from its results.

import { blocksOf, clip, identify, sizeOf, textOf } from "./messages.js";

/** @import { Block, Message } from "./host.js" */

/**
 * A message and the tool results that answer it. It is kept or dropped as a whole.
 * @typedef {Message[]} Step
 */

const LABEL = "[Earlier context, supplied by the context engine. It is not the user speaking.]";
const OMITTED = "Older messages were left out to fit the context window.";
const NO_IMAGE = "[An image was left out to fit the context window.]";
const RELAYED = "[Inter-session message]";
const SPAWN_TOOL = "sessions_spawn";
/** A text cut to fewer tokens than this says nothing. */
const MIN_CLIP = 32;

/** @param {Message[]} messages */
export function stepsOf(messages) {
  return split(messages, (message) => message.role !== "toolResult");
}

/** @param {Step} step */
export function opensTurn(step) {
  return step[0].role === "user";
}

/**
 * A user's message that follows a tool's result steers the turn under way. Returns what the user
 * had asked in that turn before the step at `at`, oldest first.
 * @param {Step[]} steps
 * @param {number} at
 * @returns {Step[]}
 */
export function askedBefore(steps, at) {
  if (steps[at - 1]?.at(-1)?.role !== "toolResult") return [];
  const earlier = steps.slice(0, at).findLastIndex(opensTurn);
  return earlier < 0 ? [] : [...askedBefore(steps, earlier), steps[earlier]];
}

/**
 * Whether the host may show the step at `at` and the one before it as one message, so that nothing
 * may cut between them. It merges neighbouring replies, and leaves a relayed message out.
 * @param {Step[]} steps
 * @param {number} at
 */
export function joinsPrevious(steps, at) {
  const [last, next] = [steps[at - 1]?.at(-1), steps[at]?.[0]];
  if (!last || !next) return false;
  // The host relays a subagent's report only after the turn that started it.
  const isRelayed = (/** @type {number} */ step) =>
    textOf(steps[step][0]).startsWith(RELAYED) && opensTurn(steps[step]) && startsSubagent(steps, step);
  return (last.role === "assistant" && next.role === "assistant") || isRelayed(at - 1) || isRelayed(at);
}

/**
 * Whether the turn before the step at `at` started a subagent.
 * @param {Step[]} steps
 * @param {number} at
 */
function startsSubagent(steps, at) {
  const turn = steps.slice(Math.max(steps.slice(0, at).findLastIndex(opensTurn), 0), at);
  return turn.flat().some((message) => message.toolName === SPAWN_TOOL);
}

/**
 * The message that stands for what an assembly leaves out.
 * @param {string} text
 * @returns {Message}
 */
export function note(text) {
  return { role: "user", content: `${LABEL}\n${text}`, timestamp: 0 };
}

/**
 * The host hands an assembly back, to `assemble` before each request and to `afterTurn`. Every
 * assembly that differs from the history opens with a note, by which it is known.
 * @param {Message | undefined} message
 */
export function isNote(message) {
  // A user can type the label, but not the time.
  return message?.role === "user" && message.timestamp === 0 && textOf(message).startsWith(LABEL);
}

/**
 * The newest messages that fit the budget, after the note and the host's summary that
 * `messages` may open with.
 * @param {Message[]} messages
 * @param {number} budget
 */
export function fit(messages, budget) {
  if (messages.length === 0 || sizeOf(messages) <= budget) return messages;
  messages = withoutOlderImages(messages);
  if (sizeOf(messages) <= budget) return messages;
  const notes = messages.slice(0, 2).filter((it) => isNote(it) || it.role === "compactionSummary");
  const told = notes.map((it) => textOf(it).replace(`${LABEL}\n`, "")).join("\n\n") || OMITTED;
  const turns = split(stepsOf(messages.slice(notes.length)), opensTurn);
  // A summary says more than the older turns that would take its place. With a last turn that must
  // be cut anyway, it shares the budget.
  const last = sizeOf(turns.at(-1)?.flat() ?? []);
  const spare = last > budget * 0.75 ? budget / 2 : budget * 0.75 - last;
  const head = note(clip(told, Math.max(spare, budget / 4, MIN_CLIP)));

  let room = budget - sizeOf([head]);
  const steps = turns.flat();
  const earlier = askedBefore(steps, steps.findLastIndex(opensTurn)).flat();
  const asked = sizeOf(earlier) <= room / 3 ? earlier : (shrink(earlier, room / 3) ?? []);
  room -= sizeOf(asked);
  const kept = [];
  for (const turn of turns.reverse()) {
    const whole = turn.flat();
    const size = sizeOf(whole);
    if (size > room) {
      if (kept.length === 0 || room > budget / 2) kept.push(thin(turn, room));
      break;
    }
    kept.push(whole);
    room -= size;
  }
  const shown = new Set(asked.length > 0 ? kept.flat().map(identify) : []);
  kept.push(asked.filter((it) => !shown.has(identify(it))));
  return [head, ...kept.reverse().flat()];
}

/**
 * An image takes the room of many turns, so those before the last turn are the first to go.
 * @param {Message[]} messages
 */
function withoutOlderImages(messages) {
  const lastTurn = messages.findLastIndex((message) => message.role === "user");
  return messages.map((message, at) => {
    const blocks = blocksOf(message);
    if (at >= lastTurn || !blocks.some((block) => block.type === "image")) return message;
    const content = blocks.map((block) => (block.type === "image" ? { type: "text", text: NO_IMAGE } : block));
    return { ...message, content };
  });
}

/**
 * How many of the last steps fit in `room`.
 * @param {Step[]} steps
 * @param {number} room
 */
export function countFitting(steps, room) {
  return steps.length - 1 - steps.findLastIndex((step) => (room -= sizeOf(step)) < 0);
}

/**
 * What fits of a turn that is too large: its question and its newest steps.
 * @param {Step[]} turn
 * @param {number} room
 */
function thin([question, ...steps], room) {
  const count = countFitting(steps, room - sizeOf(question));
  if (count > 0) return [...question, ...steps.slice(-count).flat()];
  // A history that the host has compacted may open in the middle of a turn.
  const rest = opensTurn(question) ? 0 : countFitting(steps, room);
  if (rest > 0) return steps.slice(-rest).flat();
  // Half of the room stays free, since some hosts give the whole window as the budget.
  const essentials = [...question, ...(steps.at(-1) ?? [])];
  return (
    shrink(essentials, room / 2) ?? shrink(essentials, room) ?? shrink(question, room / 2) ?? []
  );
}

/**
 * Copies of the messages with their longest texts cut, if that can make them fit.
 * @param {Message[]} messages
 * @param {number} room
 */
function shrink(messages, room) {
  for (let limit = room; limit >= MIN_CLIP; limit /= 2) {
    const shrunk = messages.map((message) => {
      if (message.content === undefined) return message;
      return { ...message, content: blocksOf(message).map((block) => shrinkBlock(block, limit)) };
    });
    if (sizeOf(shrunk) <= room) return shrunk;
  }
  return undefined;
}

/**
 * Reasoning, calls and signed text stay as they are: the provider checks them.
 * @param {Block} block
 * @param {number} limit
 */
function shrinkBlock(block, limit) {
  if (typeof block.text !== "string" || "textSignature" in block) return block;
  return { ...block, text: clip(block.text, limit) };
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => boolean} opensGroup
 */
function split(items, opensGroup) {
  /** @type {T[][]} */
  const groups = [];
  for (const item of items) {
    if (groups.length === 0 || opensGroup(item)) groups.push([]);
    groups[groups.length - 1].push(item);
  }
  return groups;
}
