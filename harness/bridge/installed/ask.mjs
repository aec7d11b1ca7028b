// Answers a question about an installed OpenClaw. The plugin runs under that host's own loader.

import os from "node:os";

import { settings } from "../host.mjs";
import { openLoader } from "./loader.mjs";
import { loadProbe, recordSurface } from "./surface.mjs";

/** @param {{ question: "loading" | "surface", host: string, folder: string }} asked */
export async function answer({ question, host, folder }) {
  const load = await openLoader(host, settings.folders.workspace);
  if (question === "surface") return recordSurface(host, load, os.tmpdir());
  const verdict = load(folder, settings.config);
  if (verdict !== "engine" && loadProbe(load, os.tmpdir()) !== "engine")
    throw new Error("ctxcheck sees it get no engine even from a sound plugin");
  return verdict;
}
