// Tracks whether background work that the plugin started is still running.

import { setImmediate as nextTurn } from "node:timers/promises";

import { now, task } from "../host.mjs";
import { currentTime } from "../simulation/clock.mjs";
import { nextTimer } from "../simulation/timers.mjs";
import { hasTraffic } from "./network.mjs";

/** How long to wait for a call's child processes after the call has returned. */
const WAIT_MS = 500;
/** Work that has outlasted `WAIT_MS` in this many calls is treated as polling. */
const MAX_OVERRUNS = 3;

/** @type {Set<{ kind: string, isDone: () => boolean, owner: import("../host.mjs").Task }>} */
const work = new Set();
/** For each kind of work, the calls that it outlasted. @type {Map<string, Set<unknown>>} */
const overruns = new Map();
let fetches = 0;
/** How many channels are the bridge's own: its connection to ctxcheck, and any that Node opened. */
let ownChannels = 0;

/** @param {string[]} resources */
const countChannels = (resources) =>
  resources.filter((kind) => /^(TCPSocket|Pipe|Process)Wrap$/.test(kind)).length;

/** Notes the channels that are open before any of the plugin's code runs. */
export function noteOwnChannels() {
  ownChannels = countChannels(process.getActiveResourcesInfo());
}

/**
 * Registers background work for `settle` to wait for, if a call started it.
 * @param {string} description distinguishes this work from other work of the same method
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

/** Counts running `fetch` requests, which cannot be seen otherwise until they have a socket. */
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
 * Answers the `settle` request. `deferred` means that a child process is being waited for.
 * `listens` means that a socket or a child process may bring more work at any moment.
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
  const listens = countChannels(resources) - ownChannels > held;
  return { busy, deferred, listens, now: currentTime(), nextTimer: nextTimer() };
}
