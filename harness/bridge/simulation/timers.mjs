// The plugin's timers. They fire when the host moves the clock past them.

import { AsyncResource } from "node:async_hooks";
import timers from "node:timers";
import promises from "node:timers/promises";
import { promisify } from "node:util";

import { task } from "../host.mjs";
import { currentTime, setTime } from "./clock.mjs";

/** A longer timer counts as a recurring schedule, and not as the timeout of one operation. */
const MAX_TIMEOUT_MS = 10 * 60_000;
/** Node treats a longer delay as 1 ms. */
const MAX_DELAY_MS = 2 ** 31 - 1;

const { clearTimeout: clearRealTimer, setImmediate } = timers;

/** @type {Map<number, Timeout>} */
const pending = new Map();
/** For each call, and for loading, the delays of its timers that have fired. */
const fired = new WeakMap();
let lastId = 0;

/** @returns {Set<number>} */
function firedDelays() {
  const owner = task.getStore() ?? pending;
  if (!fired.has(owner)) fired.set(owner, new Set());
  return fired.get(owner);
}

class Timeout {
  id = ++lastId;
  due = 0;
  #hasRef = true;
  #isCleared = false;

  /**
   * @param {unknown} action
   * @param {unknown} delay
   * @param {unknown[]} args
   * @param {boolean} isInterval
   */
  constructor(action, delay, args, isInterval) {
    if (typeof action !== "function") {
      const error = new TypeError('The "callback" argument must be of type function');
      throw Object.assign(error, { code: "ERR_INVALID_ARG_TYPE" });
    }
    const millis = Math.trunc(Number(delay));
    this.delay = millis >= 1 && millis <= MAX_DELAY_MS ? millis : 1;
    const delays = firedDelays();
    /** Whether the timer is part of a recurring schedule, so that another will always follow. */
    this.repeats =
      isInterval ||
      delays.has(this.delay) ||
      this.delay > MAX_TIMEOUT_MS ||
      Function.prototype.toString.call(action).includes("setTimeout");
    this.fire = AsyncResource.bind(() => {
      if (isInterval) this.refresh();
      else pending.delete(this.id);
      delays.add(this.delay);
      action.apply(this, args);
    });
    this.refresh();
  }

  refresh() {
    this.due = currentTime() + this.delay;
    if (!this.#isCleared) pending.set(this.id, this);
    return this;
  }

  close() {
    this.#isCleared = true;
    pending.delete(this.id);
    return this;
  }

  ref() {
    this.#hasRef = true;
    return this;
  }

  unref() {
    this.#hasRef = false;
    return this;
  }

  hasRef() {
    return this.#hasRef;
  }

  [Symbol.toPrimitive]() {
    return this.id;
  }

  [Symbol.dispose]() {
    this.close();
  }
}

/** @param {any} timer */
function clear(timer) {
  const ours = timer instanceof Timeout ? timer : typeof timer !== "object" && pending.get(+timer);
  if (ours) ours.close();
  else clearRealTimer(timer);
}

/**
 * @param {number} [delay]
 * @param {unknown} [value]
 * @param {{ signal?: AbortSignal, ref?: boolean }} [options]
 */
function sleep(delay, value, { signal, ref = true } = {}) {
  return new Promise((resolve, reject) => {
    const finish = () => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    };
    const timer = new Timeout(finish, delay, [], false);
    function abort() {
      timer.close();
      const error = new Error("The operation was aborted", { cause: signal?.reason });
      reject(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
    }
    if (!ref) timer.unref();
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort, { once: true });
  });
}

/** @param {Parameters<typeof sleep>} args */
async function* repeat(...args) {
  for (;;) yield await sleep(...args);
}

/** @param {number} delay */
function timeoutSignal(delay) {
  const controller = new AbortController();
  const abort = () =>
    controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
  new Timeout(abort, delay, [], false).unref();
  return controller.signal;
}

export function installTimers() {
  /** @type {(isInterval: boolean) => (action: unknown, delay: unknown, ...args: unknown[]) => Timeout} */
  const starter =
    (isInterval) =>
    (action, delay, ...args) =>
      new Timeout(action, delay, args, isInterval);
  const replacements = {
    setTimeout: Object.assign(starter(false), { [promisify.custom]: sleep }),
    setInterval: starter(true),
    clearTimeout: clear,
    clearInterval: clear,
  };
  Object.assign(timers, replacements);
  Object.assign(globalThis, replacements);
  Object.assign(promises, { setTimeout: sleep, setInterval: repeat });
  /** @type {(delay: number, options?: object) => Promise<unknown>} */
  const wait = (delay, options) => sleep(delay, undefined, options);
  Object.assign(promises.scheduler, { wait });
  AbortSignal.timeout = timeoutSignal;
}

/**
 * Moves the clock, and fires each timer that is then due in a task of its own, as Node does.
 * @param {number} time
 */
export function advance(time) {
  setTime(time);
  const isDue = (/** @type {Timeout} */ timer) =>
    pending.has(timer.id) && timer.due <= currentTime();
  for (const timer of [...pending.values()].filter(isDue).sort((a, b) => a.due - b.due)) {
    setImmediate(() => isDue(timer) && timer.fire());
  }
}

/** Returns the time at which the next timer is due, if there is one. */
export function nextTimer() {
  let next = Infinity;
  for (const { due } of pending.values()) next = Math.min(next, due);
  return pending.size > 0 ? next : undefined;
}

/** Counts the timers that would keep a gateway from ever exiting. */
export function countRepeatingTimers() {
  return [...pending.values()].filter((timer) => timer.repeats && timer.hasRef()).length;
}
