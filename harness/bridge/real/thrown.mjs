// Describes what a plugin threw, and where in its own files.

import { existsSync } from "node:fs";
import path from "node:path";
import { inspect } from "node:util";

import { siteOf } from "../site.mjs";
import { settings } from "./plan.mjs";

const MAX_MESSAGE = 4000;
const MAX_FRAMES = 8;
/** Later hosts run a copy of the plugin, from a folder of this name. */
const COPIES = "/plugin-captures/";

/** @param {any} error Anything can be thrown, and reading it can throw again. */
export function thrown(error) {
  try {
    const isError = typeof error?.message === "string";
    const message = isError ? error.message : typeof error === "string" ? error : inspect(error);
    const lines = String(error?.stack).split("\n");
    const frames = lines.flatMap(ownFrame).slice(0, MAX_FRAMES);
    const innermost = lines.find((line) => ownFrame(line).length > 0);
    return {
      name: isError ? String(error.name ?? "").toWellFormed() : "",
      message: message.slice(0, MAX_MESSAGE).toWellFormed(),
      frames,
      site: innermost && siteOf(innermost, path.join(settings.plugin.root, frames[0])),
    };
  } catch {
    return { name: "", message: "a value that cannot be read", frames: [] };
  }
}

/** @param {string} line */
function ownFrame(line) {
  const { root } = settings.plugin;
  const [, file, place] = /^\s+at [^/]*(\/.*?)(?:\?.*)?(:\d+:\d+)\)?$/.exec(line) ?? [];
  const inner = file?.split(`${root}/`)[1] ?? file?.split(COPIES)[1];
  const parts = inner?.split("/") ?? [];
  const tails = parts.map((_, start) => parts.slice(start).join("/"));
  const own = tails.find((tail) => existsSync(path.join(root, tail)));
  return own && !own.includes("node_modules/") ? [own + place] : [];
}
