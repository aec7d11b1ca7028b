// Reports writes to files that are not the plugin's own, and refuses those outside the scratch
// folder. Where it can, the kernel refuses them too, but it cannot say which call made them.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { report, settings, task } from "../host.mjs";
import { isSessionKey } from "../plugin/sessions.mjs";

/** Each function that writes, and which of its arguments it writes to. @type {Record<string, number[]>} */
const WRITERS = {
  writeFile: [0],
  appendFile: [0],
  truncate: [0],
  open: [0],
  mkdir: [0],
  mkdtemp: [0],
  chmod: [0],
  utimes: [0],
  unlink: [0],
  rm: [0],
  rmdir: [0],
  rename: [0, 1],
  copyFile: [1],
  cp: [1],
  link: [1],
  symlink: [1],
};
const READERS = ["access", "exists", "lstat", "stat", "readFile", "readdir", "opendir"];
const REMOVERS = ["unlink", "rm", "rmdir"];
const SESSION_LIST = /^agents\/[^/]+\/sessions\/sessions\.json$/;
const HOST_STORE = /^agents\/[^/]+\/agent\/openclaw-agent\.sqlite$/;
const TRANSCRIPT = /^agents\/[^/]+\/sessions\/[^/.]+\.jsonl$/;
/** The folder where the host and its plugins keep logs and temporary files. */
const HOST_TEMPORARY = /^(?:\/private)?\/tmp(\/openclaw(?:-\d+)?(?:\/.*)?)$/;

const { existsSync, mkdirSync } = fs;

/** @type {(file: string, folder: string) => boolean} */
const isWithin = (file, folder) => file === folder || file.startsWith(folder + path.sep);

/**
 * Redirects a path in the host's temporary folder to the scratch folder, because the user's own
 * gateway uses the real one.
 * @param {unknown} target
 */
function redirect(target) {
  const [, rest] = (typeof target === "string" && HOST_TEMPORARY.exec(target)) || [];
  if (!rest || isWithin(String(target), settings.folders.scratch)) return target;
  const temporary = path.join(settings.folders.scratch, "tmp");
  mkdirSync(path.join(temporary, "openclaw"), { recursive: true, mode: 0o700 });
  return temporary + rest;
}

/**
 * Says whether a path names one of the host's session files.
 * @param {unknown} target
 */
export function isTranscript(target) {
  return typeof target === "string" && TRANSCRIPT.test(path.relative(settings.folders.state, target));
}

/** @param {string} file */
function placeOf(file) {
  const { state } = settings.folders;
  const inState = isWithin(file, state) ? file.slice(state.length + 1) : "";
  if (inState === "openclaw.json") return "host-config";
  if (SESSION_LIST.test(inState)) return "session-list";
  if (HOST_STORE.test(inState) || (TRANSCRIPT.test(inState) && existsSync(file)))
    return "transcript";
  if (isWithin(file, "/dev") && !isWithin(file, "/dev/shm")) return undefined;
  if (!settings.writable.some((folder) => isWithin(file, folder))) return "outside";
  const isLog = file.startsWith(path.join(settings.folders.scratch, "tmp/openclaw"));
  return task.getStore()?.isDiscovery && !isLog ? "discovery" : undefined;
}

/**
 * Reports a write. Returns the error to fail it with, if the write is refused.
 * @type {(name: string, target: unknown) => Error | undefined}
 */
function check(name, target) {
  const isPath = typeof target === "string" || Buffer.isBuffer(target) || target instanceof URL;
  if (!isPath) return undefined;
  const file = path.resolve(target instanceof URL ? fileURLToPath(target) : String(target));
  const place = placeOf(file);
  if (!place) return undefined;
  const changesNothing =
    name === "mkdir" ? existsSync(file) : REMOVERS.includes(name) && !existsSync(file);
  if (changesNothing) return undefined;
  const { home } = settings.folders;
  report({
    kind: "wrote",
    place,
    path: isWithin(file, home) ? `~${file.slice(home.length)}` : file,
  });
  if (place !== "outside") return undefined;
  report({ kind: "write-refused", folder: name === "mkdir" ? file : path.dirname(file) });
  const message = `EACCES: ctxcheck refused to ${name} '${file}', as files.allow-write does not list it`;
  return Object.assign(new Error(message), { code: "EACCES", syscall: name, path: file });
}

/** @param {unknown} flags */
function opensForWriting(flags) {
  const { O_WRONLY, O_RDWR } = fs.constants;
  if (typeof flags === "number") return (flags & (O_WRONLY | O_RDWR)) !== 0;
  return typeof flags === "string" && /[wa+]/.test(flags);
}

/** @type {(owner: any, key: string, name: string, fail: (error: Error, args: any[]) => unknown) => void} */
function guard(owner, key, name, fail) {
  const original = owner[key];
  if (!original) return;
  const targets = WRITERS[name] ?? [];
  const guarded = (/** @type {unknown[]} */ ...args) => {
    if (isSessionKey(args[0])) report({ kind: "read-session-file" });
    for (const at of new Set([0, ...targets])) args[at] = redirect(args[at]);
    const writes = name !== "open" || opensForWriting(args[1]);
    const error = writes && targets.map((at) => check(name, args[at])).find(Boolean);
    return error ? fail(error, args) : original(...args);
  };
  // The original's symbols tell `promisify` the shape of its result.
  owner[key] = Object.setPrototypeOf(guarded, original);
}

export function guardFiles() {
  for (const name of [...Object.keys(WRITERS), ...READERS]) {
    guard(fs, name, name, (error, args) => process.nextTick(args.at(-1), error));
    guard(fs.promises, name, name, (error) => Promise.reject(error));
    guard(fs, `${name}Sync`, name, (error) => {
      throw error;
    });
  }

  // `os.userInfo` returns the account's real home folder, whatever HOME says.
  const { userInfo } = os;
  os.userInfo = /** @type {any} */ (() => ({ ...userInfo(), homedir: settings.folders.home }));
}
