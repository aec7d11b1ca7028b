// An append-only file of JSON records. Every operation is synchronous, so no other call of this
// process can come between reading the journal and adding to it.

import fs from "node:fs";
import path from "node:path";

const VERSION = 1;
const NEWLINE = 0x0a;

/** @template {object} Entry */
export class Journal {
  #file;
  #bytesRead = 0;

  /** @param {string} file */
  constructor(file) {
    this.#file = file;
  }

  /**
   * The entries that were added since the last read, by any process.
   * @returns {Entry[]}
   */
  readNew() {
    const size = fs.statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0;
    if (size <= this.#bytesRead) return [];
    const bytes = Buffer.alloc(size - this.#bytesRead);
    this.#open("r", (file) => fs.readSync(file, bytes, 0, bytes.length, this.#bytesRead));
    const complete = bytes.lastIndexOf(NEWLINE) + 1;
    const entries = bytes.toString("utf8", 0, complete).split("\n").flatMap(parse);
    this.#bytesRead += complete;
    return entries;
  }

  /**
   * Returns once the entry is on disk.
   * @param {Entry} entry
   */
  append(entry) {
    // The first newline ends whatever a killed process left half written.
    const line = `\n${JSON.stringify({ version: VERSION, entry })}\n`;
    fs.mkdirSync(path.dirname(this.#file), { recursive: true, mode: 0o700 });
    this.#open("a", (file) => {
      fs.appendFileSync(file, line);
      fs.fdatasyncSync(file);
    });
  }

  /**
   * @param {string} flags
   * @param {(file: number) => void} use
   */
  #open(flags, use) {
    const file = fs.openSync(this.#file, flags);
    try {
      use(file);
    } finally {
      fs.closeSync(file);
    }
  }
}

/** @param {string} line */
function parse(line) {
  if (line === "") return [];
  let record;
  try {
    record = JSON.parse(line);
  } catch {
    // A half-written entry was never acknowledged, so it will be sent again.
    return [];
  }
  if (record.version !== VERSION) throw new Error(`cannot read journal version ${record.version}`);
  return [record.entry];
}
