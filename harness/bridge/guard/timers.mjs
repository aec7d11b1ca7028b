// Watches the plugin's timers: a short one is deferred work, and one that repeats is a leftover.

import timers from "node:timers";
import promises from "node:timers/promises";
import { promisify } from "node:util";

import { task } from "../host.mjs";
import { waitFor } from "./work.mjs";

/** A longer timer is a schedule or a timeout, and not a write that was put off. */
const SHORT_TIMER_MS = 100;
/** A longer timer is a schedule, and not the timeout of one operation. */
const MAX_TIMEOUT_MS = 10 * 60_000;

/** @typedef {{ isPending: () => boolean }} OneShot */

/** The timers that will fire once and then be gone. @type {Set<OneShot>} */
const oneShots = new Set();
/** For each call, and for loading, the delays of its timers that have fired. */
const fired = new WeakMap();

/** @returns {Set<number>} */
function firedDelays() {
  const owner = task.getStore() ?? oneShots;
  if (!fired.has(owner)) fired.set(owner, new Set());
  return fired.get(owner);
}

/**
 * Gives the function to call when the timer fires.
 * @type {(delay: number, source: string, isPending: () => boolean) => () => void}
 */
function track(delay, source, isPending) {
  const [timer, delays] = [{ isPending }, firedDelays()];
  const repeats = delays.has(delay) || source.includes("setTimeout") || delay > MAX_TIMEOUT_MS;
  if (!repeats) oneShots.add(timer);
  return () => {
    oneShots.delete(timer);
    delays.add(delay);
  };
}

export function watchTimers() {
  const { setTimeout: schedule } = timers;
  const { setTimeout: sleep } = promises;

  /** @type {(delay: number, value?: unknown, options?: { ref?: boolean }) => Promise<unknown>} */
  const watchedSleep = (delay, value, options) => {
    let isOver = false;
    const onFired = track(delay, "", () => !isOver && options?.ref !== false);
    if (!(delay > SHORT_TIMER_MS)) waitFor(`sleep ${delay}`, () => isOver);
    return sleep(delay, value, options).finally(() => {
      isOver = true;
      onFired();
    });
  };

  /** @type {any} */
  const setTimeout = (
    /** @type {any} */ action,
    /** @type {number} */ delay,
    /** @type {any[]} */ ...rest
  ) => {
    if (typeof action !== "function") return schedule(action, delay);
    const source = Function.prototype.toString.call(action);
    const onFired = track(delay, source, () => !timer._destroyed && timer.hasRef());
    /** @type {any} */
    const timer = schedule(() => {
      onFired();
      action.apply(timer, rest);
    }, delay);
    if (!(delay > SHORT_TIMER_MS)) waitFor(`timer ${delay} ${source}`, () => timer._destroyed);
    return timer;
  };
  setTimeout[promisify.custom] = promises.setTimeout = /** @type {any} */ (watchedSleep);
  globalThis.setTimeout = timers.setTimeout = setTimeout;
}

/** Drops the record of the timers that were cleared. */
export function pruneTimers() {
  for (const timer of oneShots) if (!timer.isPending()) oneShots.delete(timer);
}

/** How many timers would keep a gateway from ever exiting. */
export function countRepeatingTimers() {
  pruneTimers();
  const active = process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length;
  return Math.max(0, active - oneShots.size);
}
