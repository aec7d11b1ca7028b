// Seeded replacements for `Math.random` and for the random functions of `node:crypto`.

import crypto from "node:crypto";

/** The state of an sfc32 generator. */
const state = new Uint32Array(4);

function next() {
  const [a, b, c, count] = state;
  const result = (a + b + count) >>> 0;
  state[0] = b ^ (b >>> 9);
  state[1] = c + (c << 3);
  state[2] = ((c << 21) | (c >>> 11)) + result;
  state[3] = count + 1;
  return result;
}

/** @param {string} seed 32 hexadecimal digits */
export function reseed(seed) {
  state.set((seed.match(/.{8}/g) ?? []).map((digits) => parseInt(digits, 16)));
}

const random = () => (next() * 2 ** 21 + (next() >>> 11)) / 2 ** 53;

/** @type {<T extends ArrayBufferView>(view: T) => T} */
function fill(view) {
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  for (let at = 0; at < bytes.length; at++) bytes[at] = next();
  return view;
}

function randomUUID() {
  const bytes = fill(Buffer.alloc(16));
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/**
 * Replaces a function's result. The original still checks the arguments.
 * @type {(name: string, replace: (result: any, ...args: any[]) => unknown) => void}
 */
function replaceResult(name, replace) {
  const functions = /** @type {any} */ (crypto);
  const original = functions[name];
  const seeded = (/** @type {any[]} */ ...args) => {
    const callback = typeof args.at(-1) === "function" ? args.pop() : undefined;
    const result = replace(original(...args), ...args);
    return callback ? void setImmediate(callback, null, result) : result;
  };
  functions[name] = seeded;
}

/** @param {string} seed */
export function installRandom(seed) {
  reseed(seed);
  Math.random = random;
  replaceResult("randomUUID", randomUUID);
  replaceResult("randomBytes", fill);
  replaceResult("randomInt", (_, first, max) =>
    max === undefined ? Math.floor(random() * first) : first + Math.floor(random() * (max - first)),
  );
  replaceResult("randomFillSync", (result, _, offset) =>
    offset === undefined && ArrayBuffer.isView(result) ? fill(result) : result,
  );
  // Web Crypto is slow to load, so it is changed when the plugin first asks for it.
  const { get } = Object.getOwnPropertyDescriptor(globalThis, "crypto") ?? {};
  Object.defineProperty(globalThis, "crypto", {
    get: () => Object.assign(get?.call(globalThis), { randomUUID, getRandomValues: fill }),
  });
}
