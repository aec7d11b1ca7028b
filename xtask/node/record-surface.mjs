// Gives an installed OpenClaw its folder under releases/, records its surface there, and prints how
// that differs from the nearest release's. `cargo xtask record-release` runs this.

import fs from "node:fs";
import path from "node:path";

import { recordSurface } from "../../harness/bridge/installed/surface.mjs";
import { RELEASES, compare, host, nearestRelease, openInScratch, version } from "./releases.mjs";

const nearest = nearestRelease();
const name = version.split(".", 2).join(".");
/** @type {(release: string, file: string) => string} */
const at = (release, file) => path.join(RELEASES, release, file);

/**
 * Lists the paths of the members of a recorded object.
 * @type {(shape: object, prefix: string) => string[]}
 */
function members(shape, prefix) {
  return Object.entries(shape).flatMap(([key, kind]) =>
    typeof kind === "object" ? members(kind, `${prefix}.${key}`) : `${prefix}.${key}`,
  );
}

/**
 * Returns the names of a surface, in groups.
 * @type {(surface: Record<string, any>) => Record<string, string[] | undefined>}
 */
function groups({ api, hooks, conversationHooks, sdk }) {
  const exports = Object.entries(sdk).map(([subpath, names]) => [subpath, names.split(" ")]);
  return { api: members(api, "api"), hooks, conversationHooks, sdk: Object.keys(sdk), ...Object.fromEntries(exports) };
}

/** @type {(old: object, recorded: object) => void} */
function printDepartures(old, recorded) {
  const [before, after] = [groups(old), groups(recorded)];
  for (const [group, names = []] of Object.entries(after)) {
    const earlier = before[group] ?? names;
    const lost = earlier.filter((name) => !names.includes(name)).map((name) => `-${name}`);
    const gained = names.filter((name) => !earlier.includes(name)).map((name) => `+${name}`);
    if (lost.length + gained.length > 0) console.log(`${group}: ${[...lost, ...gained].join(" ")}`);
  }
}

/** Returns the text of the profile: a new one, or the release's own with the installed version. */
function profile() {
  const [published] = version.split("-");
  if (!fs.existsSync(at(name, "profile.toml")))
    return `extends = "${nearest}"\nversion = "${version}"\nstands-for = ["${published}"]\n`;
  const text = fs.readFileSync(at(name, "profile.toml"), "utf8");
  const [line = "", recorded = ""] = /^version = "(.*)"/m.exec(text) ?? [];
  if (compare(version, recorded) < 0) throw new Error(`releases/${name} holds the later ${recorded}`);
  const listed = text.replace(line, "").includes(`"${published}"`)
    ? text
    : text.replace(/^(stands-for = [^\]]*")/m, `$1, "${published}"`);
  return listed.replace(line, `version = "${version}"`);
}

const text = profile();
const { home, load } = await openInScratch();
const surface = recordSurface(host, load, home);
console.log(`Where ${version} departs from the profile ${nearest}:`);
printDepartures(JSON.parse(fs.readFileSync(at(nearest, "surface.json"), "utf8")), surface);

// One line for each field and each subpath keeps a diff readable.
const { sdk, ...rest } = surface;
/** @param {object} fields */
const lines = (fields) => Object.entries(fields).map((pair) => pair.map((it) => JSON.stringify(it)).join(": "));
fs.mkdirSync(at(name, ""), { recursive: true });
fs.writeFileSync(at(name, "surface.json"), `{\n${lines(rest).join(",\n")},\n"sdk": {\n  ${lines(sdk).join(",\n  ")}\n}}\n`);
fs.writeFileSync(at(name, "profile.toml"), text);
// A new release starts with the nearest one's cases and results.
for (const file of name === nearest ? [] : ["loading.txt", "recordings"])
  fs.cpSync(at(nearest, file), at(name, file), { recursive: true });
process.exit(0);
