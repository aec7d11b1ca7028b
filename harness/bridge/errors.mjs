// Describes what a plugin threw, and where in its own files.

import path from "node:path";
import { inspect } from "node:util";

import { settings } from "./host.mjs";
import { noticeOldNode } from "./modules/node-version.mjs";
import { isOwn } from "./modules/resolve.mjs";
import { siteOf } from "./site.mjs";

const MAX_MESSAGE = 4000;
const MAX_FRAMES = 8;
/** An imported name as it stands in a rewritten module, where V8 quotes it: in a call, or elsewhere. */
const REWRITTEN_IMPORT = /\(0 ?, __vite_ssr_import_\d+__\.([\w$]+)\)|__vite_ssr_import_\d+__\./g;

/** @param {any} error Anything can be thrown, and reading it can throw again. */
export function describe(error) {
  try {
    const isError = typeof error?.message === "string";
    const message = isError ? error.message : typeof error === "string" ? error : inspect(error);
    noticeOldNode(message);
    return {
      name: isError
        ? String(error.name ?? "")
            .slice(0, 100)
            .toWellFormed()
        : "",
      message: message.slice(0, MAX_MESSAGE).replace(REWRITTEN_IMPORT, "$1").toWellFormed(),
      ...locate(String(error?.stack ?? "")),
    };
  } catch {
    return { name: "", message: "a value that cannot be read", frames: [] };
  }
}

/**
 * Returns the stack frames that are in the plugin's own files, and the site of the innermost one.
 * @param {string} stack
 */
function locate(stack) {
  const { root } = settings.plugin;
  const frames = [];
  let site;
  for (const line of stack.split("\n")) {
    const start = line.indexOf(root + path.sep);
    const place =
      /^\s+at /.test(line) && start >= 0 && /^(.*)(:\d+:\d+)\)?$/.exec(line.slice(start));
    if (!place || !isOwn(place[1])) continue;
    if (frames.length === 0) site = siteOf(line, place[1] + place[2]);
    frames.push(path.relative(root, place[1]) + place[2]);
  }
  return { frames: frames.slice(0, MAX_FRAMES), site };
}

/**
 * Returns a one-line description of an error, with its location.
 * @param {unknown} error
 */
export function summarise(error) {
  const { name, message, frames } = describe(error);
  const text = message.split("\nRequire stack:")[0].replaceAll(settings.plugin.root + path.sep, "");
  return `${name && `${name}: `}${text}${frames.length > 0 ? ` (${frames[0]})` : ""}`;
}

/** A reason for which the host would not load a plugin. */
export class Refused extends Error {
  /**
   * @param {string} cause
   * @param {string} message
   * @param {string} help
   */
  constructor(cause, message, help) {
    super(message);
    this.refusal = { cause, message, help };
  }
}
