// What the engine keeps of a session: every step that it has seen, and summaries of runs of them.
//
// The host's history stays the truth. An assembly is always made from the host's own messages,
// and this copy is for `compact` and for tools, which are given none.

import { createHash } from "node:crypto";
import path from "node:path";

import { Journal } from "./journal.js";
import { blocksOf, identify, sizeOf, textOf } from "./messages.js";
import { askedBefore, countFitting, isNote, joinsPrevious, note, opensTurn, stepsOf } from "./window.js";

/** @import { Message } from "./host.js" */
/** @import { Step } from "./window.js" */

/**
 * Stands for the steps from `from` up to `to`, and replaces the summaries within that range.
 * @typedef {{ from: number, to: number, text: string }} Summary
 * @typedef {{ thread: number, live: number }} View
 * @typedef {{ key?: string, steps?: Step[], view?: View, summary?: Summary }} Entry
 */

const CACHED_SESSIONS = 16;
const RECENT_TURNS = 2;
/** What the gateway names as the model of its own messages. */
const GATEWAY_MODELS = new Set(["gateway-injected", "delivery-mirror"]);
/** The share of an assembly's budget at which a summary cannot wait any longer. */
const NEARLY_FULL = 0.8;

/** Every session of the plugin. Instances last one turn, so they share this. */
export class Sessions {
  #folder;
  /** @type {Map<string, Session>} */
  #cache = new Map();

  /** @param {() => string} folder Asked for late: registration must not touch the disk. */
  constructor(folder) {
    this.#folder = folder;
  }

  /** @param {{ sessionId?: string }} params */
  open({ sessionId }) {
    if (typeof sessionId !== "string") throw new TypeError("`sessionId` must be a string");
    const session = this.#cache.get(sessionId) ?? new Session(this.#fileOf(sessionId));
    this.#cache.delete(sessionId);
    this.#cache.set(sessionId, session);
    if (this.#cache.size > CACHED_SESSIONS) this.#cache.delete([...this.#cache.keys()][0]);
    session.refresh();
    return session;
  }

  /** @param {string} sessionId */
  #fileOf(sessionId) {
    const name = createHash("sha256").update(sessionId).digest("hex");
    return path.join(this.#folder(), `${name}.jsonl`);
  }
}

export class Session {
  /** @type {Step[]} */
  steps = [];
  /** The first step since the last reset, and the first that the host still shows. */
  view = { thread: 0, live: 0 };
  /** The budget of the first assembly since the last maintenance. Those of a tool loop differ. */
  #budget = 0;
  /** @type {Message[]} */
  #hostSummaries = [];
  /** @type {Summary[]} */
  #summaries = [];
  /** @type {Map<string, number>} */
  #positions = new Map();
  /** @type {Set<string>} */
  #keys = new Set();
  /** @type {Journal<Entry>} */
  #journal;

  /** @param {string} file */
  constructor(file) {
    this.#journal = new Journal(file);
  }

  /** The summaries in force, oldest first. */
  get summaries() {
    return this.#summaries.filter((summary) => summary.to > this.view.live);
  }

  /** The first step that the model still gets in full. */
  get horizon() {
    return this.summaries.at(-1)?.to ?? this.view.live;
  }

  /**
   * Stores a turn and its key in one write.
   * @param {string} key
   * @param {Message[]} messages
   */
  commit(key, messages) {
    if (typeof key !== "string") throw new TypeError("`advancementKey` must be a string");
    if (this.#keys.has(key)) return "duplicate";
    this.#write({ key, steps: this.#unseen(messages) });
    return "committed";
  }

  /**
   * Stores those of the messages that are new.
   * @param {Message[]} messages
   */
  keep(messages) {
    const steps = this.#unseen(messages);
    if (steps.length > 0) this.#tryToWrite({ steps });
  }

  /**
   * Catches up with the host's history, which may hold turns that were never committed. A reset
   * keeps the session's id and calls no method: it shows as a history with no known message.
   * Returns false if the disk refuses the news: what is stored may then be of another conversation.
   * @param {Message[]} history
   */
  follow(history) {
    this.#recogniseReplies(history);
    this.#hostSummaries = history.filter(isHostSummary);
    const positions = history.map((message) => this.positionOf(message) ?? Infinity);
    let live = positions.reduce((least, next) => Math.min(least, next), this.steps.length);
    const steps = positions.includes(Infinity) ? this.#unseen(history) : [];
    // The host merges a question that got no reply into the next one, whose time it then has.
    const [first] = steps;
    if (first) steps[0] = this.#withoutQuestionsBefore(this.steps.length, first);
    if (steps[0] !== first) live = Math.min(live, this.steps.length - 1);
    while (live > this.view.live && this.#isShownWithPrevious(live)) live--;
    const wasReset = live === this.steps.length && !history.some(isHostSummary);
    const thread = wasReset ? live : Math.min(live, this.view.thread);
    steps.unshift(...history.flatMap((message) => this.#mergedInto(message)));
    if (steps.length === 0 && live === this.view.live && thread === this.view.thread) return true;
    return this.#tryToWrite({ steps, view: { thread, live } });
  }

  /**
   * Starts a new conversation. `follow` alone would miss a reset if the host compacted the session
   * before the next assembly.
   */
  reset() {
    this.#tryToWrite({ view: { thread: this.steps.length, live: this.steps.length } });
  }

  /** @param {Message} message */
  positionOf(message) {
    return this.#positions.get(identify(message));
  }

  /**
   * The history without the steps before `horizon`. A turn that this cuts keeps its question.
   * @param {Message[]} history
   */
  visible(history, horizon = this.horizon) {
    // The host may since have merged a newer reply into the last one that was summarised.
    while (joinsPrevious(this.steps, horizon)) horizon--;
    const steps = stepsOf(history);
    let cut = steps.findLastIndex(([head]) => (this.positionOf(head) ?? Infinity) < horizon) + 1;
    // A failed reply is not stored, and leaves with the step before it.
    while (cut > 0 && cut < steps.length && hasFailed(steps[cut][0])) cut++;
    const question = steps.slice(0, cut + 1).findLastIndex(opensTurn);
    const asked = askedBefore(steps, question);
    const first = steps.findIndex(([head], at) => at >= cut && !isHostSummary(head));
    if (first >= 0) steps[first] = this.#withoutQuestionsBefore(horizon, steps[first]);
    return steps
      .filter((step, at) => at >= cut || at === question || asked.includes(step) || isHostSummary(step[0]))
      .flat();
  }

  /** The size of what the model gets in full, with the horizon where it is or at a given step. */
  size(horizon = this.horizon) {
    return sizeOf(this.visible(this.steps.slice(this.view.live).flat(), horizon));
  }

  /**
   * Where a compaction moves the horizon: to the last two turns, or to as much as fits in `room`.
   * @param {number} room
   */
  nextHorizon(room) {
    const open = this.steps.slice(this.horizon);
    const turns = [...open.keys()].filter((at) => opensTurn(open[at]) && !joinsPrevious(open, at));
    const firstFitting = open.length - Math.max(countFitting(open, room), 1);
    let first = turns.slice(-RECENT_TURNS).find((at) => at >= firstFitting) ?? firstFitting;
    while (joinsPrevious(open, first)) first--;
    return this.horizon + Math.max(first, 0);
  }

  /** @param {number} budget */
  noteBudget(budget) {
    this.#budget ||= budget;
  }

  /**
   * Returns the last turn's budget if the next assembly may have to trim. It does so once for
   * each turn, so that a model that is down is not hammered.
   */
  takeTightBudget() {
    const budget = this.#budget;
    this.#budget = 0;
    const summaries = [...this.#hostSummaries, ...this.summaries.map(({ text }) => note(text))];
    return budget > 0 && this.size() + sizeOf(summaries) > budget * NEARLY_FULL ? budget : undefined;
  }

  /** @param {Summary} summary */
  addSummary(summary) {
    this.#write({ summary });
  }

  refresh() {
    for (const { key, steps = [], view, summary } of this.#journal.readNew()) {
      if (key !== undefined) this.#keys.add(key);
      if (view) this.view = view;
      for (const step of steps) {
        this.#positions.set(identify(step[0]), this.steps.length);
        this.steps.push(step);
      }
      if (summary) {
        const before = this.#summaries.filter(({ to }) => to <= summary.from);
        const after = this.#summaries.filter(({ from }) => from >= summary.to);
        this.#summaries = [...before, summary, ...after];
      }
    }
  }

  /** @param {Entry} entry */
  #write(entry) {
    this.#journal.append(entry);
    this.refresh();
  }

  /**
   * For what the host's history will bring again, so that a full disk need not fail the call.
   * @param {Entry} entry
   */
  #tryToWrite(entry) {
    try {
      this.#write(entry);
      return true;
    } catch {
      return false;
    }
  }

  /**
   * The replies that the host has merged into a stored one and never committed, such as that to a
   * subagent's report, or the answer that followed a reply of reasoning alone.
   * @param {Message} message
   * @returns {Step[]}
   */
  #mergedInto(message) {
    if (message.role !== "assistant") return [];
    const position = blocksOf(message).length > 1 ? this.positionOf(message) : undefined;
    if (position === undefined) return [];
    const textsIn = (/** @type {Message} */ it) => blocksOf(it).filter((block) => block.type === "text");
    const added = textsIn(message).slice(textsIn(this.steps[position][0]).length > 0 ? 1 : 0);
    if (added.length === 0) return [];
    const stored = this.steps.slice(position).map(([head]) => textOf(head));
    return added
      .filter((block) => !stored.some((text) => text.includes(block.text ?? "")))
      .map((block) => [{ role: "assistant", content: [block] }]);
  }

  /** @param {number} at */
  #isShownWithPrevious(at) {
    if (at >= this.steps.length) return false;
    return joinsPrevious(this.steps, at) || (opensTurn(this.steps[at - 1]) && opensTurn(this.steps[at]));
  }

  /**
   * A step without the unanswered questions that are stored just before `end`, if the host has
   * merged them into it.
   * @param {number} end
   * @param {Step} step
   * @returns {Step}
   */
  #withoutQuestionsBefore(end, step) {
    const blocks = blocksOf(step[0]);
    if (!opensTurn(step) || blocks.length < 2) return step;
    const stored = this.steps.slice(0, end);
    const questions = stored.slice(stored.findLastIndex((it) => !opensTurn(it)) + 1);
    const texts = questions.flatMap(([head]) => blocksOf(head).map((block) => block.text));
    let [count, next] = [0, 0];
    while (count < blocks.length - 1 && (next = texts.indexOf(blocks[count].text, next) + 1) > 0) count++;
    return count > 0 ? [{ ...step[0], content: blocks.slice(count) }] : step;
  }

  /**
   * A reply that the host has parted from another, or merged with a failed one, has a new identity.
   * It is known by its text and its neighbours.
   * @param {Message[]} history
   */
  #recogniseReplies(history) {
    const heads = history.filter((message) => message.role !== "toolResult");
    heads.forEach((head, at) => {
      if (at === 0 || head.role !== "assistant" || this.positionOf(head) !== undefined) return;
      const [before, after] = [heads[at - 1], heads[at + 1]];
      if (!isHostSummary(before) && this.positionOf(before) === undefined) return;
      const position = (after ? (this.positionOf(after) ?? 0) : this.steps.length) - 1;
      const stored = this.steps[position]?.[0];
      if (stored?.role === "assistant" && textOf(stored) === textOf(head)) {
        this.#positions.set(identify(head), position);
      }
    });
  }

  /** @param {Message[]} messages */
  #unseen(messages) {
    return stepsOf(messages.filter(isForModel)).filter(
      ([head]) => this.positionOf(head) === undefined && isSaid(head),
    );
  }
}

/**
 * The gateway stores messages of its own for the user, even between a tool call and its result.
 * @param {Message} message
 */
function isForModel(message) {
  return !(message.provider === "openclaw" && GATEWAY_MODELS.has(message.model ?? ""));
}

/** @param {Message} message */
function isHostSummary(message) {
  return message.role === "compactionSummary";
}

/**
 * Whether a message is part of the conversation, and not a failed reply or something injected.
 * @param {Message} message
 */
function isSaid(message) {
  const isInjected = message.role === "custom" || isHostSummary(message) || isNote(message);
  // The host commits a silent reply, and leaves it out of the history.
  const isSilent = message.role === "assistant" && textOf(message, { reasoning: false }) === "NO_REPLY";
  return !hasFailed(message) && !isInjected && !isSilent;
}

/** @param {Message} message */
function hasFailed(message) {
  return message.stopReason === "error" || message.stopReason === "aborted";
}
