// Notices when the plugin keeps the event loop from turning.

import { now, report } from "../host.mjs";

const TICK_MS = 100;
/** Measured in processor time, so that a busy machine is not held against the plugin. */
const BUSY_MS = 300;
/** For waits that use no processor, such as `execSync`. */
const ASLEEP_MS = 3000;

/** Asking for the processor time is a system call, so an answer is used for this long. */
const FRESH_MS = 10;

/** The plugin's timers are virtual, and this one is real. */
const { setInterval } = globalThis;

let isWatching = false;
let wall = 0;
let processor = 0;
let askedAt = -Infinity;

function processorTime() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Starts a new stretch, which leaves out the bridge's own work. */
export function resetLoop() {
  wall = now();
  if (wall - askedAt < FRESH_MS) return;
  askedAt = wall;
  processor = processorTime();
}

export function checkLoop() {
  const millis = Math.round(now() - wall);
  if (
    isWatching &&
    millis >= BUSY_MS &&
    (millis >= ASLEEP_MS || processorTime() - processor >= BUSY_MS)
  ) {
    report({ kind: "loop-blocked", millis });
  }
  resetLoop();
}

export function watchLoop() {
  isWatching = true;
  resetLoop();
  setInterval(checkLoop, TICK_MS).unref();
}
