// Records the branches that each call takes, and the `return`s that its answer comes from. It takes
// the place of probes.mjs when a finding is played again to find its line.

import { types } from "node:util";

import { task } from "./host.mjs";

/** A call's later values are not remembered, so that a long loop takes no memory. */
const MAX_VALUES = 100_000;
const MAX_PROBES = 1 << 20;
/** After this many visits since the newest call began, a probe only counts, so hot loops stay cheap. */
const SATURATED = 1_000;

/**
 * @typedef {object} Origin Where a value was returned.
 * @property {number} first
 * @property {number} last
 * @property {number} [length] an array's length at the first, since the caller may change it
 *
 * @typedef {object} Trail
 * @property {number} call
 * @property {Set<number>} probes in the order in which they were first reached
 * @property {number[]} returns
 * @property {(number | null)[]} messages
 * @property {Map<unknown, Origin>} [values] each returned value, until the call ends
 */

/** @type {Map<import("./host.mjs").Task, Trail>} */
const trails = new Map();

const visits = new Uint16Array(MAX_PROBES);

/**
 * Counts a visit. Returns the trail of the call that the running code belongs to, if it is recorded.
 * @param {number} probe
 */
function current(probe) {
  if (visits[probe] >= SATURATED) return undefined;
  visits[probe]++;
  const call = task.getStore();
  if (call?.call === undefined) return undefined;
  const known = trails.get(call);
  if (known) return known;
  /** @type {Trail} */
  const trail = { call: call.call, probes: new Set(), returns: [], messages: [], values: new Map() };
  call.onAnswer = (params, result) => {
    try {
      Object.assign(trail, sourcesOf(result, params?.messages, trail.values ?? new Map()));
    } catch {
      // One of the plugin's getters threw, and the branches still say something.
    }
    trail.values = undefined;
  };
  trails.set(call, trail);
  visits.fill(0);
  return trail;
}

/**
 * Returns the `return`s that made an answer: that of its list of messages if that differs from the
 * given one, those of its texts, and its own. Also returns that of each new message.
 * @type {(result: any, given: unknown, values: Map<unknown, Origin>) => Partial<Trail>}
 */
function sourcesOf(result, given, values) {
  const returned = [...values.keys()];
  const messages = Array.isArray(result?.messages) ? /** @type {unknown[]} */ (result.messages) : [];
  // A copy of the list counts, but an empty list looks like any other.
  const isTheList = (/** @type {unknown} */ value) =>
    (messages.length > 0 ? isSameList(value, messages) : value === result?.messages) &&
    values.get(value)?.length === messages.length;
  const list = isSameList(given, messages) ? undefined : returned.find(isTheList);
  const texts = Object.values(Object(result)).filter((field) => typeof field === "string");
  // An answer that the host made, such as a delegated compaction's, is returned as a promise.
  const whole = values.get(values.has(result) ? result : returned.findLast(types.isPromise));
  const parts = [list, ...texts].map((value) => values.get(value)?.first);
  const old = new Set(Array.isArray(given) ? given : []);
  return {
    returns: [...parts, isSameList(given, result) ? whole?.last : whole?.first].flatMap((probe) => probe ?? []),
    messages: messages.map((message) => (old.has(message) ? null : (values.get(message)?.first ?? null))),
  };
}

/** @type {(one: unknown, other: unknown) => boolean} */
function isSameList(one, other) {
  if (!Array.isArray(one) || !Array.isArray(other)) return false;
  return one.length === other.length && one.every((item, at) => item === other[at]);
}

/** @param {number} probe */
function hit(probe) {
  current(probe)?.probes.add(probe);
}

/** @type {<T>(value: T, probe: number) => T} */
function gave(value, probe) {
  const trail = current(probe);
  trail?.probes.add(probe);
  const values = trail?.values;
  if (!values || !value || (typeof value !== "object" && typeof value !== "string")) return value;
  const known = values.get(value);
  const length = !types.isProxy(value) && Array.isArray(value) ? value.length : undefined;
  if (known) known.last = probe;
  else if (values.size < MAX_VALUES) values.set(value, { first: probe, last: probe, length });
  return value;
}

Object.defineProperty(globalThis, "$ctxcheck", { value: { hit, loop: hit, gave } });

/** Returns the trails recorded since the last call, in the form of a coverage. */
export function take() {
  const taken = [...trails.values()].map((trail) => ({ ...trail, probes: [...trail.probes], values: undefined }));
  trails.clear();
  return { hits: [], operands: [], hot: [], visits: 0, trails: taken };
}
