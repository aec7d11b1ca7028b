import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

/**
 * @typedef {object} State
 * @property {string} summary All that came before `pending`.
 * @property {string | null} anchor The mark of the last message that the summary covers.
 * @property {import("./lines.js").Line[]} pending The messages after the anchor, kept because compact is given none.
 * @property {string[]} accepted The advancement keys of committed turns.
 */

/** @type {Map<string, Promise<void>>} */
const locks = new Map();

/** @param {string} file @param {string} json */
function replaceFile(file, json) {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  const next = `${file}.${process.pid}.next`;
  const descriptor = fs.openSync(next, "w", 0o600);
  try {
    fs.writeFileSync(descriptor, json, "utf8");
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
  fs.renameSync(next, file);
}

/**
 * Gives `work` sole use of a session's state, and saves all of its changes or none.
 * @template T @param {string} stateDir @param {string} sessionId @param {(state: State) => T | Promise<T>} work
 * @returns {Promise<T>}
 */
export async function transact(stateDir, sessionId, work) {
  const file = path.join(stateDir, "ledger", `${createHash("sha256").update(sessionId).digest("hex")}.json`);
  while (locks.has(file)) await locks.get(file);
  let release = () => {};
  locks.set(file, new Promise((resolve) => (release = resolve)));
  try {
    const stored = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "{}";
    const state = { summary: "", anchor: null, pending: [], accepted: [], ...JSON.parse(stored) };
    const result = await work(state);
    const json = JSON.stringify(state);
    if (json !== stored) replaceFile(file, json);
    return result;
  } finally {
    locks.delete(file);
    release();
  }
}
