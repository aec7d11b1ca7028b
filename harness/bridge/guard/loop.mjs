// Detects when the plugin blocks the event loop.

import { now, report } from "../host.mjs";

const TICK_MS = 100;
/** The limit in CPU time, so that the plugin is not blamed for a busy machine. */
const BUSY_MS = 300;
/** The limit in wall-clock time, for blocking that uses no CPU, such as `execSync`. */
const ASLEEP_MS = 3000;

/** Reading the CPU time is a system call, so the value is cached for this long. */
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

/** Restarts the measurement, so that it leaves out the bridge's own work. */
export function resetLoop() {
  wall = now();
  if (wall - askedAt < FRESH_MS) return;
  askedAt = wall;
  processor = processorTime();
}

export function checkLoop() {
  const millis = Math.round(now() - wall);
  if (isWatching && millis >= BUSY_MS) {
    const busy = Math.min(millis, Math.round(processorTime() - processor));
    if (millis >= ASLEEP_MS || busy >= BUSY_MS) report({ kind: "loop-blocked", millis, busy });
  }
  resetLoop();
}

export function watchLoop() {
  isWatching = true;
  resetLoop();
  setInterval(checkLoop, TICK_MS).unref();
}
