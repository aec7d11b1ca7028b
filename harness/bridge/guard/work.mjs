// Knows whether work that the plugin started, and did not wait for, is still going on.

import timers from "node:timers";
import promises from "node:timers/promises";
import { promisify } from "node:util";

import { now, task } from "../host.mjs";
import { hasTraffic } from "./network.mjs";

/** A longer timer is a schedule or a timeout, and not a write that was put off. */
const SHORT_TIMER_MS = 100;
/** How long after a call's answer its timers and children are waited for. */
const PATIENCE_MS = 500;
/** After this many calls whose work never ended, the plugin is taken to be polling. */
const MAX_OVERRUNS = 3;

const { setImmediate: nextTurn } = promises;

/** The plugin's child processes. @type {Set<unknown>} */
export const running = new Set();
/** @type {Set<{ isDone: () => boolean, owner: import("../host.mjs").Task }>} */
const work = new Set();
/** @type {Set<unknown>} */
const overruns = new Set();
let fetches = 0;

/**
 * Counts something as work, if a call started it.
 * @param {() => boolean} isDone
 */
export function waitFor(isDone) {
  const owner = task.getStore();
  if (!owner || (owner.request ?? owner.answeredAt) === undefined) return;
  if (overruns.size < MAX_OVERRUNS && !overruns.has(owner)) work.add({ isDone, owner });
}

export function watchWork() {
  const { setTimeout: schedule } = timers;
  const { setTimeout: sleep } = promises;
  const { fetch } = globalThis;

  /** @type {any} */
  const watchedSleep = (/** @type {number} */ delay, /** @type {any[]} */ ...rest) => {
    let isOver = false;
    if (!(delay > SHORT_TIMER_MS)) waitFor(() => isOver);
    return sleep(delay, ...rest).finally(() => (isOver = true));
  };
  /** @type {any} */
  const setTimeout = (
    /** @type {any} */ action,
    /** @type {number} */ delay,
    /** @type {any[]} */ ...rest
  ) => {
    const timer = /** @type {any} */ (schedule(action, delay, ...rest));
    if (!(delay > SHORT_TIMER_MS)) waitFor(() => timer._destroyed);
    return timer;
  };
  setTimeout[promisify.custom] = promises.setTimeout = watchedSleep;
  globalThis.setTimeout = timers.setTimeout = setTimeout;

  // Before it has a socket, a request shows nowhere else.
  globalThis.fetch = async (...request) => {
    fetches++;
    try {
      return await fetch(...request);
    } finally {
      fetches--;
    }
  };
}

export async function isBusy() {
  await nextTurn();
  for (const item of work) {
    const isOverdue = now() - (item.owner.answeredAt ?? Infinity) > PATIENCE_MS;
    const isDone = item.isDone();
    if (isOverdue && !isDone) overruns.add(item.owner);
    if (isOverdue || isDone) work.delete(item);
  }
  const isPending = (/** @type {string} */ kind) =>
    /Req|^(Immediate|ConnectWrap|WriteWrap)$/.test(kind);
  return (
    hasTraffic() || work.size > 0 || fetches > 0 || process.getActiveResourcesInfo().some(isPending)
  );
}

/** What would keep a gateway from exiting. */
export function leftovers() {
  const timers = process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length;
  return { timers, children: running.size };
}
