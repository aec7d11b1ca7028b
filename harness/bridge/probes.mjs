// The functions that the probes in a plugin's code call. They run none of the plugin's own code (no
// getter, proxy trap, iterator or coercion), and each returns the value that it was given.

import { types } from "node:util";

const MAX_PROBES = 1 << 20;
/** After this many visits in one case a probe records nothing more. */
const SATURATED = 255;
/** A probe with this many further visits in one case is reported, so that it can be removed. */
const HOT = 1_000_000;
const MAX_TEXT = 200;
const MAX_KEYS = 32;
const MAX_OPERANDS = 192;

/** @typedef {string | number | { pattern: string }} Wanted */
/** @typedef {{ site: number, seen: string | number | null, wanted: Wanted, constant?: boolean }} Operands */

/** How often each counter or site was reached since the last `take`. */
const counts = new Uint8Array(MAX_PROBES);
/** The visits after the count was saturated. */
const surplus = new Uint32Array(MAX_PROBES);
/** How often each site has been reported, so that the rare ones go first. */
const reports = new Uint32Array(MAX_PROBES);
/** @type {number[]} */
let counters = [];
/** The visits to the bodies of loops after their counts were saturated. */
let iterations = 0;
/** @type {Map<number, Operands[]>} */
const logs = new Map();
/**
 * The left side of each comparison, until its right side is known. The array is filled because V8
 * is slow on an array with holes.
 * @type {unknown[]}
 */
const held = new Array(MAX_PROBES).fill(undefined);

const patternOf = /** @type {(this: unknown) => string} */ (
  Object.getOwnPropertyDescriptor(RegExp.prototype, "source")?.get
);

/**
 * Says whether a probe still records. If not, counts the visit.
 * @param {number} probe
 */
function records(probe) {
  if (counts[probe] < SATURATED) return true;
  surplus[probe]++;
  return false;
}

/**
 * Counts a visit to a site, and says whether to log it. Only the 1st, 2nd, 4th and so on are
 * logged, so that hot loops stay cheap.
 * @param {number} site
 */
function isDue(site) {
  const visit = ++counts[site];
  if (visit === 1) logs.set(site, []);
  return (visit & (visit - 1)) === 0;
}

/** @param {unknown} value */
function plain(value) {
  if (typeof value === "string") return value.slice(0, MAX_TEXT);
  return typeof value === "number" && Number.isFinite(value) ? value : null;
}

/**
 * @param {number} site
 * @param {unknown} had
 * @param {unknown} sought
 */
function log(site, had, sought) {
  const seen = plain(had);
  const wanted = types.isRegExp(sought) ? { pattern: patternOf.call(sought) } : plain(sought);
  if (wanted !== null && wanted !== seen) logs.get(site)?.push({ site, seen, wanted });
}

/**
 * Keeps a site's closest pair of numbers, which is the easiest to make equal.
 * @param {number} site
 * @param {number} seen
 * @param {number} wanted
 * @param {boolean} constant
 */
function logNumbers(site, seen, wanted, constant) {
  const entries = logs.get(site);
  if (!entries || !Number.isFinite(seen - wanted)) return;
  const closest = entries.length > 0 ? Number(entries[0].seen) - Number(entries[0].wanted) : NaN;
  if (!(Math.abs(closest) <= Math.abs(seen - wanted))) entries[0] = { site, seen, wanted, constant };
}

/**
 * @param {number} site
 * @param {unknown} had
 * @param {unknown} sought
 */
function logComparison(site, had, sought, constant = true) {
  const due = isDue(site);
  if (typeof had === "number" && typeof sought === "number") logNumbers(site, had, sought, constant);
  else if (due) log(site, had, sought);
}

/**
 * Returns the first keys of a Set or a Map, or the first items of an array.
 * @param {unknown} collection
 * @returns {unknown[]}
 */
function members(collection) {
  if (typeof collection !== "object" || collection === null || types.isProxy(collection)) return [];
  if (Array.isArray(collection)) {
    const length = Math.min(collection.length, MAX_KEYS);
    return Array.from({ length }, (_, at) => Object.getOwnPropertyDescriptor(collection, at)?.value);
  }
  const kind = types.isSet(collection) ? Set : types.isMap(collection) ? Map : undefined;
  const keys = [];
  for (const key of kind?.prototype.keys.call(collection) ?? []) {
    if (keys.push(key) === MAX_KEYS) break;
  }
  return keys;
}

const probes = {
  /** @param {number} counter */
  hit(counter) {
    if (records(counter) && counts[counter]++ === 0) counters.push(counter);
  },

  /**
   * Counts a loop's body. This probe is never reported as hot, since it measures the plugin's work.
   * @param {number} counter
   */
  loop(counter) {
    if (counts[counter] < SATURATED) probes.hit(counter);
    else iterations++;
  },

  /** @type {<T>(value: T, site: number) => T} */
  hold(value, site) {
    if (counts[site] < SATURATED) held[site] = value;
    return value;
  },

  /**
   * Logs a value that is compared with a literal.
   * @type {<T>(value: T, site: number, literal: unknown) => T}
   */
  expect(value, site, literal) {
    if (records(site)) logComparison(site, value, literal);
    return value;
  },

  /** Logs the label of a `case`. @type {<T>(label: T, site: number, subject: number) => T} */
  match(label, site, subject) {
    if (records(site)) logComparison(site, held[subject], label);
    return label;
  },

  /**
   * Logs the right side of a comparison in which either side may be the input.
   * @type {<T>(right: T, site: number) => T}
   */
  compare(right, site) {
    if (records(site)) logBothWays(site, held[site], right);
    return right;
  },

  /**
   * Logs the argument of a search.
   * @type {<T>(sought: T, site: number, receiver?: unknown) => T}
   */
  seek(sought, site, receiver) {
    if (records(site)) logSearch(site, receiver ?? held[site], sought);
    return sought;
  },

  /** Logs the key of a table lookup. @type {<T>(key: T, site: number, table: unknown) => T} */
  index(key, site, table) {
    if (counts[site] === 0 && typeof key === "string") logKeys(site, table, key);
    return key;
  },
};

/** @type {(site: number, left: unknown, right: unknown) => void} */
function logBothWays(site, left, right) {
  logComparison(site, left, right, false);
  if (counts[site] === 1) log(site, right, left);
}

/** @type {(site: number, receiver: unknown, sought: unknown) => void} */
function logSearch(site, receiver, sought) {
  if (!isDue(site)) return;
  if (types.isRegExp(receiver)) log(site, sought, receiver);
  else if (typeof receiver !== "object") log(site, receiver, sought);
  else if (counts[site] === 1) {
    log(site, null, sought);
    for (const member of members(receiver)) log(site, sought, member);
  }
}

/** @type {(site: number, table: unknown, key: string) => void} */
function logKeys(site, table, key) {
  isDue(site);
  const isTable = typeof table === "object" && table !== null && !types.isProxy(table);
  if (isTable && !Array.isArray(table) && !types.isModuleNamespaceObject(table)) {
    for (const name of Object.keys(table).slice(0, MAX_KEYS)) log(site, key, name);
  }
}

Object.defineProperty(globalThis, "$ctxcheck", { value: probes });

/**
 * Replaces any lone surrogate that truncation left in a string. JSON allows one, but Rust would
 * reject it.
 * @template T
 * @param {T} value
 */
function wellFormed(value) {
  return typeof value === "string" ? value.toWellFormed() : value;
}

/** Returns the coverage recorded since the last call, and resets it. */
export function take() {
  const hits = counters.map((counter) => [counter, counts[counter]]);
  /** @type {Operands[]} */
  const operands = [];
  for (const site of [...logs.keys()].sort((a, b) => reports[a] - reports[b])) {
    if (operands.length >= MAX_OPERANDS) break;
    reports[site]++;
    const distinct = new Map(logs.get(site)?.map((entry) => [JSON.stringify(entry.wanted), entry]));
    for (const { seen, wanted, constant } of distinct.values()) {
      const sought =
        typeof wanted === "object" ? { pattern: wellFormed(wanted.pattern) } : wellFormed(wanted);
      operands.push({ site, seen: wellFormed(seen), wanted: sought, constant });
    }
  }
  const visited = [...counters, ...logs.keys()];
  const hot = visited.filter((probe) => surplus[probe] >= HOT);
  // A hot probe is about to be removed, so counting it would make this case seem costlier than later ones.
  const lasting = counters.filter((counter) => surplus[counter] < HOT);
  const visits = lasting.reduce((sum, counter) => sum + counts[counter] + surplus[counter], iterations);
  for (const probe of visited) counts[probe] = surplus[probe] = 0;
  iterations = 0;
  counters = [];
  logs.clear();
  return { hits, operands, hot, visits };
}
