// Identifies the place of a throw by its code, so that moving the code does not change it.

import { readFileSync } from "node:fs";

/** A longer line counts as minified. Its text and its short names change with every build. */
const MAX_LINE_LENGTH = 500;
const MAX_MANGLED_LENGTH = 3;

/** @type {Map<string, string[]>} */
const sources = new Map();

/**
 * @param {string} frame a line of a stack trace
 * @param {string} place that frame's `path:line:column`
 * @returns {{ function: string, code: string } | undefined}
 */
export function siteOf(frame, place) {
  const [, file, number] = /^(.*):(\d+):\d+$/.exec(place) ?? [];
  try {
    if (!sources.has(file)) sources.set(file, readFileSync(file, "utf8").split("\n"));
  } catch {
    return undefined;
  }
  const line = sources.get(file)?.[Number(number) - 1];
  if (line === undefined) return undefined;
  // The receiver's name, as in `Object.assemble`, depends on how the host calls the method.
  const name = /^\s+at (?:async |new )*(?:[^\s(]*\.)?([^\s(<./]+) [([]/.exec(frame)?.[1] ?? "";
  if (line.length > MAX_LINE_LENGTH) {
    return { function: name.length > MAX_MANGLED_LENGTH ? name : "", code: "" };
  }
  return { function: name, code: line.replace(/\s+/g, "").toWellFormed() };
}
