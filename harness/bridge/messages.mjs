// Each message is sent once, and is then referred to by a number: positive if the host made the
// message, negative if the engine did.

import { Encoder, copy, decode, isSame } from "./values.mjs";

/** @typedef {{ ref: number, object: unknown, original: unknown, checkedBy?: Exchange }} Held */

let lastRef = 0;

/** The messages of one scenario, as they were when sent. The engine never sees these objects. */
export class Store {
  /** @type {Map<number, unknown>} */
  originals = new Map();
  /**
   * The number of each message that the engine made, by its JSON, so that equal copies are sent
   * once.
   * @type {Map<string, number>}
   */
  made = new Map();

  /** @param {Record<string, unknown>} definitions */
  define(definitions) {
    for (const ref in definitions) this.originals.set(Number(ref), decode(definitions[ref]));
  }
}

/** The objects that one instance was given or has returned. */
export class Holdings {
  /** @type {Map<number, Held>} */
  byRef = new Map();
  /** @type {Map<unknown, Held>} */
  byObject = new Map();

  /** @param {Held} held */
  keep(held) {
    this.byRef.set(held.ref, held);
    this.byObject.set(held.object, held);
    return held;
  }
}

/**
 * Says whether an object still has the value that it had when it was sent.
 * @type {(object: unknown, original: unknown, encoder: Encoder) => boolean}
 */
export function isUnchanged(object, original, encoder) {
  try {
    if (isSame(object, original)) return true;
  } catch {
    // A getter threw. The encoder below handles that case.
  }
  const text = (/** @type {unknown} */ value) =>
    JSON.stringify(new Encoder(encoder.budget).member([value], 0));
  return text(object) === text(original);
}

/** Tracks the messages that one call receives and returns. */
export class Exchange {
  /** The new messages that the answer must define. @type {Record<number, unknown>} */
  definitions = {};
  /** @type {Held[]} */
  #given = [];

  /**
   * @param {Store} store
   * @param {Holdings} holdings
   * @param {Encoder} encoder
   */
  constructor(store, holdings, encoder) {
    this.store = store;
    this.holdings = holdings;
    this.encoder = encoder;
  }

  /** @param {number[]} refs */
  give(refs) {
    this.#given = refs.map((ref) => {
      const held = this.holdings.byRef.get(ref);
      if (held) return held;
      const original = this.store.originals.get(ref);
      return this.holdings.keep({ ref, object: copy(original), original });
    });
    return this.#given.map((held) => held.object);
  }

  /** Returns the messages that were changed in place, as pairs of old and new numbers. */
  edits() {
    const edits = [];
    for (const held of this.#given) {
      if (held.checkedBy === this) continue;
      const now = this.#check(held);
      if (now !== held) edits.push([held.ref, now.ref]);
    }
    return edits;
  }

  /** @param {unknown[]} messages */
  take(messages) {
    const refs = [];
    for (let at = 0; at < messages.length; at++) {
      const held = this.holdings.byObject.get(messages[at]);
      refs.push((held ? this.#check(held) : this.#define(messages[at])).ref);
    }
    return refs;
  }

  /** @param {Held} held */
  #check(held) {
    if (held.checkedBy === this) return held;
    held.checkedBy = this;
    if (isUnchanged(held.object, held.original, this.encoder)) return held;
    if (this.holdings.byRef.get(held.ref) === held) this.holdings.byRef.delete(held.ref);
    return this.#define(held.object);
  }

  /** @param {unknown} object */
  #define(object) {
    const { made, originals } = this.store;
    const encoded = this.encoder.member([object], 0);
    const text = JSON.stringify(encoded);
    let ref = made.get(text);
    // Two equal objects in one answer get different numbers.
    if (ref === undefined || this.holdings.byRef.get(ref)?.checkedBy === this) {
      ref = --lastRef;
      made.set(text, ref);
      originals.set(ref, decode(JSON.parse(text)));
      this.definitions[ref] = encoded;
    }
    return this.holdings.keep({ ref, object, original: originals.get(ref), checkedBy: this });
  }
}
