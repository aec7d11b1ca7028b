// Knows whether work that the plugin started, and did not wait for, is still going on.

import { setImmediate as nextTurn } from "node:timers/promises";

import { now, task } from "../host.mjs";
import { currentTime } from "../simulation/clock.mjs";
import { nextTimer } from "../simulation/timers.mjs";
import { hasTraffic } from "./network.mjs";

/** How long after a call's answer its children are waited for. */
const WAIT_MS = 500;
/** Work of one kind that has outlasted that wait in this many calls is taken to be polling. */
const MAX_OVERRUNS = 3;

/** @type {Set<{ kind: string, isDone: () => boolean, owner: import("../host.mjs").Task }>} */
const work = new Set();
/** For each kind of work, the calls that it outlasted. @type {Map<string, Set<unknown>>} */
const overruns = new Map();
let fetches = 0;

/**
 * Counts something as work, if a call started it.
 * @param {string} description tells this program from the method's others
 * @param {() => boolean} isDone
 */
export function waitFor(description, isDone) {
  const owner = task.getStore();
  if (owner?.request === undefined) return;
  const kind = `${owner.method} ${description}`;
  const outlasted = overruns.get(kind);
  const isPolling = outlasted && (outlasted.size >= MAX_OVERRUNS || outlasted.has(owner));
  if (!isPolling) work.add({ kind, isDone, owner });
}

/** Before it has a socket, a request shows nowhere else. */
export function watchFetch() {
  const { fetch } = globalThis;
  globalThis.fetch = async (...request) => {
    fetches++;
    try {
      return await fetch(...request);
    } finally {
      fetches--;
    }
  };
}

/**
 * The answer to `settle`. `deferred` says that a child is being waited for, and `listens` that a
 * socket or a child may bring more work at any moment.
 * @param {{ held?: number }} params how many of the plugin's requests wait for the host's clock
 */
export async function settle({ held = 0 }) {
  await nextTurn();
  for (const item of work) {
    const isOverdue = now() - (item.owner.answeredAt ?? Infinity) > WAIT_MS;
    const isDone = item.isDone();
    if (isOverdue && !isDone) {
      overruns.set(item.kind, (overruns.get(item.kind) ?? new Set()).add(item.owner));
    }
    if (isOverdue || isDone) work.delete(item);
  }
  const isPending = (/** @type {string} */ kind) =>
    /Req|^(Immediate|ConnectWrap|WriteWrap)$/.test(kind);
  const deferred = work.size > 0;
  const resources = process.getActiveResourcesInfo();
  const busy = hasTraffic() || deferred || fetches > held || resources.some(isPending);
  const channels = resources.filter((kind) => /^(TCPSocket|Pipe|Process)Wrap$/.test(kind));
  // One of the pipes is the wire.
  const listens = channels.length - 1 > held;
  return { busy, deferred, listens, now: currentTime(), nextTimer: nextTimer() };
}
