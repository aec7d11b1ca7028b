// Counts the copies of each marked text in what the plugin has stored.

import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { isTranscript } from "../guard/files.mjs";
import { settings } from "../host.mjs";
import { sqlite } from "./sqlite.mjs";

const BRIDGE = fileURLToPath(new URL("..", import.meta.url)).slice(0, -1);
const MAX_FILE_BYTES = 64 << 20;
const SQLITE_HEADER = "SQLite format 3";
/** Logs, and SQLite's own journals. */
const NO_STORE = /(\.log|-wal|-shm|-journal)$/;

/**
 * @param {string} folder
 * @returns {Generator<string>}
 */
function* filesIn(folder) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory() && ![settings.plugin.mirror, BRIDGE].includes(file)) yield* filesIn(file);
    else if (entry.isFile() && !NO_STORE.test(file) && !isTranscript(file)) yield file;
  }
}

/**
 * Returns the text of each table. Opens a copy, since the plugin may hold a lock on the database.
 * @param {string} file
 */
function tablesOf(file) {
  const folder = fs.mkdtempSync(path.join(settings.folders.scratch, "census-"));
  const copy = path.join(folder, "copy");
  for (const ending of ["", "-wal", "-journal"].filter((it) => fs.existsSync(file + it))) {
    fs.copyFileSync(file + ending, copy + ending);
  }
  const database = new sqlite.DatabaseSync(copy);
  try {
    const tables = database.prepare("select name from pragma_table_list where type = 'table'");
    return tables.all().map((/** @type {{ name: string }} */ { name }) => {
      const rows = database.prepare(`select * from "${name.replaceAll('"', '""')}"`);
      rows.setReadBigInts(true);
      /** @type {(value: unknown) => string} */
      const text = (value) => String(value instanceof Uint8Array ? Buffer.from(value) : value);
      return rows.all().flatMap(Object.values).map(text).join("\n");
    });
  } finally {
    database.close();
    fs.rmSync(folder, { recursive: true });
  }
}

/**
 * Returns the text of a file, or of each table if the file is an SQLite database.
 * @param {string} file
 * @returns {string[]}
 */
function partsOf(file) {
  if (fs.statSync(file).size > MAX_FILE_BYTES) return [];
  const text = fs.readFileSync(file, "latin1");
  if (!text.startsWith(SQLITE_HEADER)) return [text];
  return sqlite ? tablesOf(file) : [];
}

/**
 * Returns, for each word, the highest number of copies in any one file or table.
 * @param {{ words: string[] }} params
 */
export function census({ words }) {
  const parts = [...filesIn(settings.folders.scratch)].flatMap(partsOf);
  return words.map((word) =>
    parts.reduce((most, part) => Math.max(most, part.split(word).length - 1), 0),
  );
}
