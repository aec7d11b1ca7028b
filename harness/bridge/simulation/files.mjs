// Injects faults into writes through `node:fs`, and gives files timestamps from the virtual clock.

import fs from "node:fs";
import path from "node:path";

import { isTranscript } from "../guard/files.mjs";
import { settings } from "../host.mjs";
import { currentTime, startTime } from "./clock.mjs";
import { armedKind, beforeWrite, reportStrike } from "./faults.mjs";
import { mayMeetLock, meetsLock, takesLock } from "./locks.mjs";

/** @typedef {(error: Error, args: any[]) => unknown} Fail */

const DATA_WRITERS = ["writeFile", "appendFile", "write"];
const SPACE_TAKERS = [...DATA_WRITERS, "writev", "copyFile"];
const WRITERS = [...SPACE_TAKERS, "rename", "link", "unlink", "rm", "truncate", "ftruncate"];
/** Descriptors up to this one are the standard streams and the bridge's own pipes. */
const LAST_OWN_DESCRIPTOR = 5;

const { appendFileSync, writeFileSync } = fs;
const realStart = Date.now();

/** When the plugin last wrote each file. @type {Map<string, number>} */
const written = new Map();
/**
 * The real and the virtual modification time of each file that `stat` has read.
 * @type {Map<string, number[]>}
 */
const times = new Map();
/** Node's functions call each other, and only the outermost call counts as the plugin's write. */
let isWriting = false;

/** @type {(code: string, reason: string, syscall: string) => Error} */
function systemError(code, reason, syscall) {
  return Object.assign(new Error(`${code}: ${reason}, ${syscall}`), { code, syscall });
}

/**
 * Returns a function that writes only the first half, if plain data is written at a file's end.
 * @type {(name: string, args: any[]) => (() => string) | undefined}
 */
function partialWriter(name, [target, data, options, , position]) {
  const isData = typeof data === "string" || data instanceof Uint8Array;
  const isPlaced = name === "write" && (Number(options) > 0 || typeof position === "number");
  if (!DATA_WRITERS.includes(name) || !isData || isPlaced) return undefined;
  return () => {
    const bytes = Buffer.from(data);
    const half = bytes.subarray(0, bytes.length >> 1);
    const write = name === "appendFile" ? appendFileSync : writeFileSync;
    write(target?.fd ?? target, half, { flag: options?.flag });
    return half.toString("utf8", half.lastIndexOf("\n") + 1);
  };
}

/** @type {(name: string, args: any[]) => Error | undefined} */
function strike(name, args) {
  if (typeof args[0] === "number" && args[0] <= LAST_OWN_DESCRIPTOR) return undefined;
  const fullDisk = () => systemError("ENOSPC", "no space left on device", "write");
  return beforeWrite({
    name,
    fullDisk: SPACE_TAKERS.includes(name) ? fullDisk : undefined,
    tear: partialWriter(name, args),
  });
}

/** @type {(name: string, args: any[]) => Error | undefined} */
function check(name, args) {
  const [target, second] = args;
  const writes = WRITERS.includes(name);
  if (typeof target === "string" && (writes || name === "mkdir" || /[wa]/.test(`${second}`))) {
    written.set(path.resolve(name === "rename" ? String(second) : target), currentTime());
  }
  if (mayMeetLock() && takesLock(name, args) && meetsLock(name)) {
    return systemError("EEXIST", "file already exists", name);
  }
  if (!armedKind()) return undefined;
  if (writes) return strike(name, args);
  if (armedKind() !== "host-error" || name === "mkdir" || !isTranscript(target)) return undefined;
  reportStrike({ write: "the session file" });
  return systemError("EIO", "i/o error", "read");
}

/** @type {(owner: any, key: string, name: string, fail: Fail, isMethod?: boolean) => void} */
function watch(owner, key, name, fail, isMethod = false) {
  const original = owner[key];
  if (!original) return;
  /** @type {(this: unknown, ...args: any[]) => unknown} */
  const watched = function (...args) {
    if (isWriting) return original.apply(this, args);
    isWriting = true;
    try {
      const error = check(name, isMethod ? [this, ...args] : args);
      return error ? fail(error, args) : original.apply(this, args);
    } finally {
      isWriting = false;
    }
  };
  // The original's symbols tell `promisify` the shape of its result.
  owner[key] = Object.setPrototypeOf(watched, original);
}

/** @type {Fail} */
const reject = (error) => Promise.reject(error);

/** Patches the prototype of the first opened file handle, since Node does not export the class. */
function watchHandles() {
  const { open } = fs.promises;
  let isWatched = false;
  fs.promises.open = async (...args) => {
    const handle = await open(...args);
    for (const name of isWatched ? [] : [...DATA_WRITERS, "writev", "truncate"]) {
      watch(Object.getPrototypeOf(handle), name, name, reject, true);
    }
    isWatched = true;
    return handle;
  };
}

/**
 * Gives virtual times to the stats of a file in the scratch folder. A write that we did not see
 * counts as made now.
 * @type {(target: unknown, stats: any) => unknown}
 */
function retime(target, stats) {
  const file = typeof target === "string" ? path.resolve(target) : "";
  if (typeof stats?.mtimeMs !== "number" || !file.startsWith(settings.folders.scratch)) return stats;
  if (times.get(file)?.[0] !== stats.mtimeMs) {
    const isOld = stats.ctimeMs < realStart && !written.has(file);
    // `utimes` sets a time that the plugin has read from its own clock.
    const wasSet = Math.abs(stats.mtimeMs - stats.ctimeMs) > 1000;
    const time = wasSet ? stats.mtimeMs : isOld ? startTime() : written.get(file);
    times.set(file, [stats.mtimeMs, time ?? currentTime()]);
    written.delete(file);
  }
  const [, time] = times.get(file) ?? [];
  for (const name of ["mtime", "ctime", "atime", "birthtime"]) {
    Object.assign(stats, { [`${name}Ms`]: time, [name]: new Date(time) });
  }
  return stats;
}

function watchTimes() {
  const [files, promises] = /** @type {any[]} */ ([fs, fs.promises]);
  for (const name of ["stat", "lstat"]) {
    const [withCallback, sync, promised] = [files[name], files[`${name}Sync`], promises[name]];
    /** @type {Record<string, (...args: any[]) => unknown>} */
    const replacements = {
      sync: (...args) => retime(args[0], sync(...args)),
      promised: async (...args) => retime(args[0], await promised(...args)),
      withCallback(...args) {
        const done = args.pop();
        /** @type {(error: unknown, stats: unknown) => void} */
        const finish = (error, stats) => done(error, retime(args[0], stats));
        withCallback(...args, finish);
      },
    };
    files[name] = replacements.withCallback;
    files[`${name}Sync`] = replacements.sync;
    promises[name] = replacements.promised;
  }
}

export function watchFiles() {
  for (const name of [...WRITERS, "mkdir", "open", "readFile"]) {
    watch(fs, name, name, (error, args) => process.nextTick(args.at(-1), error));
    watch(fs.promises, name, name, reject);
    watch(fs, `${name}Sync`, name, (error) => {
      throw error;
    });
  }
  watchHandles();
  watchTimes();
}
