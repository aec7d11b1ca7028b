// Encodes JavaScript values as JSON, with a `$js` tag on those that JSON cannot represent.

import { types } from "node:util";

const TAG = "$js";
/** The JSON parser on the Rust side stops at a depth of 128. */
const MAX_DEPTH = 100;

export class TooLarge extends Error {}

/** @type {(object: Record<string, unknown>, key: string, value: unknown) => void} */
function put(object, key, value) {
  if (key !== "__proto__") object[key] = value;
  else
    Object.defineProperty(object, key, {
      value,
      enumerable: true,
      writable: true,
      configurable: true,
    });
}

/** @param {string} why */
const unreadable = (why) => ({ [TAG]: "unreadable", why });

/** Converts values to plain JSON values. Throws once they exceed `budget` characters in total. */
export class Encoder {
  /** @type {unknown[]} */
  #ancestors = [];

  /**
   * @param {number} budget
   * @param {unknown} [config] the host's configuration, which is sent as a tag and not copied
   */
  constructor(budget, config) {
    this.budget = budget;
    this.config = config;
  }

  /** @type {(value: unknown, depth?: number) => unknown} */
  encode(value, depth = 0) {
    this.#spend(typeof value === "string" ? value.length + 3 : 4);
    switch (typeof value) {
      case "string":
        if (value.isWellFormed()) return value;
        return { [TAG]: "broken-string", text: value.toWellFormed(), json: JSON.stringify(value) };
      case "number":
        if (Object.is(value, -0)) return { [TAG]: "number", text: "-0" };
        return Number.isFinite(value) ? value : { [TAG]: "number", text: String(value) };
      case "undefined":
        this.#spend(16);
        return { [TAG]: "undefined" };
      case "bigint":
        return { [TAG]: "bigint", text: String(value) };
      case "function":
        return { [TAG]: "function", name: String(value.name).toWellFormed() };
      case "symbol":
        return unreadable("a symbol");
      case "object":
        return value && this.#enter(value, depth);
      default:
        return value;
    }
  }

  /**
   * Encodes one property, whose getter may throw.
   * @type {(object: any, key: string | number, depth?: number) => unknown}
   */
  member(object, key, depth = 0) {
    try {
      return this.encode(object[key], depth);
    } catch (error) {
      if (error instanceof TooLarge) throw error;
      return unreadable("a getter that throws");
    }
  }

  /** @type {(object: object, keys: string[], depth?: number) => unknown} */
  members(object, keys, depth = 0) {
    const isTagged = keys.includes(TAG);
    /** @type {Record<string, unknown>} */
    const fields = {};
    for (const key of keys) {
      this.#spend(key.length + 3);
      put(fields, key.toWellFormed(), this.member(object, key, depth + (isTagged ? 2 : 1)));
    }
    return isTagged ? { [TAG]: "object", entries: fields } : fields;
  }

  /** @param {number} size */
  #spend(size) {
    if ((this.budget -= size) < 0) throw new TooLarge();
  }

  /** @type {(value: any, depth: number) => unknown} */
  #enter(value, depth) {
    if (value === this.config) return { [TAG]: "config" };
    if (this.#ancestors.includes(value)) return unreadable("a cycle");
    if (depth >= MAX_DEPTH) return unreadable(`nesting past ${MAX_DEPTH} levels`);
    this.#ancestors.push(value);
    try {
      return this.#object(value, depth);
    } finally {
      this.#ancestors.pop();
    }
  }

  /** @type {(value: any, depth: number) => unknown} */
  #object(value, depth) {
    if (Array.isArray(value)) {
      const items = [];
      for (let at = 0; at < value.length; at++) items.push(this.member(value, at, depth + 1));
      return items;
    }
    if (Object.getPrototypeOf(value) !== Object.prototype) {
      if (types.isSet(value)) return { [TAG]: "set", items: this.encode([...value], depth + 1) };
      if (value instanceof AbortSignal) return { [TAG]: "abort-signal" };
      if (ArrayBuffer.isView(value) && value.byteLength * 4 > this.budget) throw new TooLarge();
      if (typeof value.toJSON === "function") return this.encode(value.toJSON(), depth + 1);
    }
    return this.members(value, Object.keys(value), depth);
  }
}

/**
 * Turns freshly parsed JSON into the value that it stands for, in place.
 * @param {any} value
 * @param {(tagged: any) => unknown} [special] gives functions, the abort signal and the configuration
 * @returns {any}
 */
export function decode(value, special) {
  if (typeof value !== "object" || value === null) return value;
  switch (value[TAG]) {
    case undefined:
      return decodeMembers(value, special);
    case "object":
      return decodeMembers(value.entries ?? {}, special);
    case "number":
      return Number(value.text);
    case "bigint":
      return BigInt(value.text);
    case "set":
      return new Set(decode(value.items, special));
    case "broken-string":
      return JSON.parse(value.json);
    default:
      return special?.(value);
  }
}

/** @type {(value: any, special?: (tagged: any) => unknown) => unknown} */
function decodeMembers(value, special) {
  for (const key of Object.keys(value)) {
    if (typeof value[key] === "object") put(value, key, decode(value[key], special));
  }
  return value;
}

/**
 * Returns a deep copy of a decoded value. It is ten times as fast as `structuredClone`.
 * @type {(value: any) => any}
 */
export function copy(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copy);
  if (value instanceof Set) return new Set([...value].map(copy));
  const result = { ...value };
  for (const key in result)
    if (typeof result[key] === "object") put(result, key, copy(result[key]));
  return result;
}

/**
 * Returns true only if `value` certainly equals the decoded value `original`.
 * @type {(value: any, original: any) => boolean}
 */
export function isSame(value, original) {
  if (typeof original !== "object" || original === null) return Object.is(value, original);
  if (typeof value !== "object" || value === null || original instanceof Set) return false;
  if (Array.isArray(original)) {
    if (!Array.isArray(value) || value.length !== original.length) return false;
    for (let at = 0; at < original.length; at++) if (!isSame(value[at], original[at])) return false;
    return true;
  }
  let keys = 0;
  for (const key in original) {
    if (!isSame(value[key], original[key])) return false;
    keys++;
  }
  return !Array.isArray(value) && Object.keys(value).length === keys;
}
