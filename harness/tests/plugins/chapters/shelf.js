import { createHash } from "node:crypto";
import { mkdir, open, readFile, rename } from "node:fs/promises";
import { dirname, join } from "node:path";

/**
 * @typedef {{ id: string, role: string, tool?: string, text: string, tokens: number, closed: boolean }} Entry
 *   An original message. It is closed once a chapter covers it.
 * @typedef {{ level: number, text: string }} Chapter
 * @typedef {{ commits: string[], entries: Entry[], chapters: Chapter[] }} Book
 */

/** The last queued change of each file. @type {Map<string, Promise<unknown>>} */
const queues = new Map();

/** @param {string} stateDir @param {string} sessionId */
export function bookFile(stateDir, sessionId) {
  return join(stateDir, "chapters", `${createHash("sha256").update(sessionId).digest("hex")}.json`);
}

/** @param {string} file @returns {Promise<Book>} */
export async function readBook(file) {
  try {
    return JSON.parse(await readFile(file, "utf8"));
  } catch (error) {
    if (error.code !== "ENOENT") throw error;
    return { commits: [], entries: [], chapters: [] };
  }
}

/**
 * Runs one change at a time for each book, and saves it atomically.
 * @template T @param {string} file @param {(book: Book) => T | Promise<T>} change @returns {Promise<T>}
 */
export function editBook(file, change) {
  const run = async () => {
    const book = await readBook(file);
    const before = JSON.stringify(book);
    const result = await change(book);
    const after = JSON.stringify(book);
    if (after === before) return result;
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    const draft = `${file}.${process.pid}.tmp`;
    const handle = await open(draft, "w", 0o600);
    try {
      await handle.writeFile(after);
      await handle.sync();
    } finally {
      await handle.close();
    }
    await rename(draft, file);
    return result;
  };
  const queued = (queues.get(file) ?? Promise.resolve()).then(run, run);
  queues.set(file, queued);
  return queued.finally(() => queues.get(file) === queued && queues.delete(file));
}
