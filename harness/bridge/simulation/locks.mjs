// Simulates another process that holds the lock of the plugin's store.
//
// The lock is held for as long as the plugin blocks the event loop to wait for it, so a plugin that
// waits with a timer gets the lock at its next try. Blocked time is virtual.

import path from "node:path";

import { report } from "../host.mjs";
import { currentTime, setTime } from "./clock.mjs";
import { armedKind, isFaultDue, strikeOnce } from "./faults.mjs";

const MAX_HELD_MS = 60_000;
/** This ends a wait that retries without a pause. */
const MAX_TRIES = 10_000;

const { setImmediate } = globalThis;

/** The wait in progress. @type {{ blocked: number, tries: number } | undefined} */
let wait;

const isHeld = () => wait !== undefined && wait.blocked < MAX_HELD_MS && wait.tries < MAX_TRIES;

/** Says whether the plugin may meet the lock now. */
export const mayMeetLock = () => wait !== undefined || armedKind() === "held-lock";

/**
 * Says whether the other process has the lock that this write needs.
 * @param {string} write
 */
export function meetsLock(write) {
  if (!wait && armedKind() === "held-lock" && isFaultDue()) {
    strikeOnce({ write, place: "lock" });
    const begun = (wait = { blocked: 0, tries: 0 });
    const end = () => {
      if (begun.blocked > 0) report({ kind: "waited-for-lock", millis: Math.round(begun.blocked) });
      wait = undefined;
    };
    setImmediate(end);
  }
  if (wait) wait.tries += 1;
  return isHeld();
}

/**
 * Blocks for up to this long. Says whether the lock is still held.
 * @param {number} millis
 */
export function block(millis) {
  if (!wait) return false;
  const blocked = Math.min(millis, MAX_HELD_MS - wait.blocked);
  wait.blocked += blocked;
  setTime(currentTime() + blocked);
  return isHeld();
}

/**
 * Says whether this call of `node:fs` takes a lock: it makes a file or a folder that is named as
 * one, and fails if that exists.
 * @type {(name: string, args: any[]) => boolean}
 */
export function takesLock(name, [target, second, third]) {
  const isExclusive =
    name === "link" ||
    (name === "mkdir" && !second?.recursive) ||
    (name === "open" && /^[wa]x/.test(second)) ||
    (name === "writeFile" && /^[wa]x/.test(third?.flag));
  const file = name === "link" ? second : target;
  return isExclusive && typeof file === "string" && /(^|[._-])lock$/i.test(path.basename(file));
}

export function watchSleeps() {
  const sleep = /** @type {(...args: any[]) => any} */ (Atomics.wait);
  Atomics.wait = (/** @type {any[]} */ ...args) => {
    if (!isHeld()) return sleep(...args);
    const [array, index, value, millis = Infinity] = args;
    // A thread that the plugin waits for must still be able to wake it.
    if (millis > MAX_HELD_MS) return sleep(...args);
    const result = sleep(array, index, value, 0);
    if (result === "timed-out") block(millis);
    return result;
  };
}
