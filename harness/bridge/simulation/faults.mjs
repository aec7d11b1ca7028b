// Decides into which of the plugin's writes a scenario's fault is injected.

import { describe } from "../errors.mjs";
import { report, task } from "../host.mjs";
import { askNow } from "../wire.mjs";

/**
 * @typedef {object} Fault
 * @property {"kill" | "torn-write" | "full-disk" | "held-lock" | "host-error" | "second-process"} kind
 * @property {string} [method] limits the fault to the work of this method
 * @property {number} [at] selects the write with this number, counted from 1
 * @property {string[]} done without `at`, the first write that is not listed here is selected
 *
 * @typedef {object} Write
 * @property {string} name the function of `node:fs`, or the start of the SQL statement
 * @property {() => Error} [fullDisk] the error, if the write needs space
 * @property {() => string} [tear] writes half, and returns the unfinished line
 * @property {boolean} [isProvisional] whether it is in a transaction, and so counts only at the commit
 */

/** After this many writes from one line of code, further ones count as the same place. */
const MAX_REPEATS = 2;

const kill = process.kill.bind(process, process.pid, "SIGKILL");

/** @type {Fault | undefined} */
let fault;
/** The place of each write since the fault was armed. @type {string[]} */
let places = [];

/** @param {{ fault?: Fault | null }} params */
export function arm(params) {
  fault = params.fault ?? undefined;
  places = [];
}

export const armedKind = () => fault?.kind;

/** Says whether the running code belongs to the method that the fault is limited to, if any. */
export const isFaultDue = () => !fault?.method || fault.method === task.getStore()?.method;

/** Lets a second process run, if there is one. */
export function yieldToOtherProcess() {
  if (fault?.kind === "second-process") askNow("gate", {});
}

/**
 * Reports that the fault was injected, with the stack frames of the plugin's running code.
 * @param {{ write: string, place?: string, unfinished?: string }} strike
 */
export function reportStrike(strike) {
  report({ kind: "struck", fault: fault?.kind, frames: describe(new Error()).frames, ...strike });
}

/**
 * Reports the fault, and disarms it.
 * @param {Parameters<typeof reportStrike>[0]} strike
 */
export function strikeOnce(strike) {
  reportStrike(strike);
  fault = undefined;
}

/**
 * Runs before each write. Returns the error with which the write must fail, if any.
 * @param {Write} write
 */
export function beforeWrite({ name, fullDisk, tear, isProvisional }) {
  yieldToOtherProcess();
  if (!fault || !isFaultDue()) return undefined;
  const { kind, at, done } = fault;
  if (!(kind === "kill" || (kind === "torn-write" && tear) || (kind === "full-disk" && fullDisk))) {
    return undefined;
  }
  // A kill at the transaction's commit leaves the same files, and each kill costs a restart.
  if (kind === "kill" && isProvisional && !at) return undefined;
  const line = [name, ...describe(new Error()).frames].join(" ");
  places.push(line);
  const place = `${line} ${Math.min(places.filter((it) => it === line).length, MAX_REPEATS)}`;
  if (at ? places.length !== at : done.includes(place)) return undefined;

  strikeOnce({ write: name, place, unfinished: kind === "kill" ? "" : tear?.() });
  return kind === "full-disk" ? fullDisk?.() : void kill();
}
