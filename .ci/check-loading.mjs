// Holds an installed OpenClaw's own loader to the loading.txt of its release. With `--record` it
// writes that file. LOADING_CASES is a pattern for the names of the cases to load, if not all.

import fs from "node:fs";
import path from "node:path";

import { RELEASES, nearestRelease, openInScratch, version } from "../xtask/node/releases.mjs";

const MANIFEST = '{"id": "p", "kind": "context-engine", "configSchema": {"type": "object"}}';
const ENGINE = 'api.registerContextEngine("p", ((globalThis.isRegistered = true), () => ({})));';

const release = nearestRelease();
const { home, load } = await openInScratch();

/**
 * @param {string} folder
 * @param {string[]} files Each is a name, then its text.
 */
function write(folder, files) {
  for (const file of [`openclaw.plugin.json\n${MANIFEST}`, ...files]) {
    const [heading, ...lines] = file.split("\n");
    const [name, target] = heading.split(" -> ");
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    const text = lines.join("\n").replaceAll("BOM", "\uFEFF").replaceAll("ENGINE", ENGINE);
    if (target) fs.symlinkSync(target, path.join(folder, name));
    else fs.writeFileSync(path.join(folder, name), text);
  }
}

/** @param {string} text one case */
function ask(text) {
  const folder = path.join(fs.mkdtempSync(path.join(home, "case-")), "plugin");
  write(folder, text.split("\n--- ").slice(1));
  const [, id = "p"] = /"id": "([^"]+)"/.exec(text) ?? [];
  // 2026.9 freezes the options only if there are any, and 2026.3 gives none unless there are.
  const entries = { [id]: { enabled: true, ...(release !== "2026.3" && { config: {} }) } };
  try {
    Reflect.set(globalThis, "isRegistered", false);
    const verdict = load(folder, { plugins: { slots: { contextEngine: "p" }, entries } });
    // 2026.3.7 does not say which engines it has.
    const isUnlisted = release === "2026.3" && verdict === "no-engine";
    return isUnlisted && Reflect.get(globalThis, "isRegistered") ? "engine" : verdict;
  } catch (error) {
    return { refused: String(error) };
  }
}

const file = path.join(RELEASES, release, "loading.txt");
const recorded = new Map(
  [...fs.readFileSync(file, "utf8").matchAll(/^(.*): (\w+)/gm)].map(([, name, verdict]) => [name, verdict]),
);
const cases = fs.readFileSync(path.join(RELEASES, "../harness/tests/fixtures/loading.txt"), "utf8");
const wanted = new RegExp(process.env.LOADING_CASES ?? "");
let [listing, differences] = ["", 0];
for (const text of cases.split("\n=== ").slice(1)) {
  const [name] = text.split(/: |\n/);
  const said = wanted.test(name) ? ask(text) : undefined;
  const verdict = said ? (said === "engine" ? "loads" : "fails") : recorded.get(name);
  if (verdict) listing += `${name}: ${verdict}\n`;
  if (verdict === recorded.get(name)) continue;
  differences++;
  const why = typeof said === "object" ? ` (${said.refused})` : "";
  console.log(`loading: "${name}" ${verdict} on ${version}${why}`);
}
const records = process.argv.includes("--record");
if (records) fs.writeFileSync(file, listing);
process.exit(differences > 0 && !records ? 1 : 0);
