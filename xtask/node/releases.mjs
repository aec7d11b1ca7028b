// The folders under releases/, and the installation in PARITY_HOST that `.ci/with-openclaw` names.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { openLoader } from "../../harness/bridge/installed/loader.mjs";

export const RELEASES = fileURLToPath(new URL("../../releases", import.meta.url));

export const host = path.resolve(process.env.PARITY_HOST ?? ".", "node_modules/openclaw");

/** @type {string} */
export const version = JSON.parse(fs.readFileSync(path.join(host, "package.json"), "utf8")).version;

/** Orders versions by their numbers. */
export const { compare } = new Intl.Collator("en", { numeric: true });

/** Returns the name of the release that stands for the installed version. */
export function nearestRelease() {
  const names = fs.readdirSync(RELEASES).filter((name) => /^\d/.test(name));
  const nearest = names.sort(compare).findLast((name) => {
    const profile = fs.readFileSync(path.join(RELEASES, name, "profile.toml"), "utf8");
    const [, first = name] = /^stands-for = \[\s*"(.*?)"/m.exec(profile) ?? [];
    return compare(first, version) <= 0;
  });
  if (!nearest) throw new Error(`OpenClaw ${version} is older than context engines`);
  return nearest;
}

/** Opens the installation's loader in a scratch home, which is removed at the exit. */
export async function openInScratch() {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "ctxcheck-release-"));
  process.on("exit", () => fs.rmSync(home, { recursive: true }));
  Object.assign(process.env, { HOME: home, OPENCLAW_STATE_DIR: home, TMPDIR: home });
  return { home, load: await openLoader(host, path.join(home, "none")) };
}
