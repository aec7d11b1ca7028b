// Holds an installed OpenClaw's own loader to harness/tests/fixtures/loading.txt.
// `.ci/check-loading` runs this, with the installation in PARITY_HOST.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";

const RELEASES = ["2026.9", "2026.8", "2026.7", "2026.5", "2026.3"];
const MANIFEST = '{"id": "p", "kind": "context-engine", "configSchema": {"type": "object"}}';

const host = path.resolve(process.env.PARITY_HOST ?? ".", "node_modules/openclaw");
const { version } = JSON.parse(fs.readFileSync(path.join(host, "package.json"), "utf8"));
const column = Math.max(
  0,
  RELEASES.findIndex((release) => version.startsWith(`${release}.`)),
);
const home = fs.mkdtempSync(path.join(os.tmpdir(), "ctxcheck-loading-"));
Object.assign(process.env, {
  HOME: home,
  OPENCLAW_STATE_DIR: home,
  OPENCLAW_BUNDLED_PLUGINS_DIR: path.join(home, "none"),
});

/** The loader is no public export, so it is found by its name among the bundle's chunks. */
async function findLoader() {
  const dist = path.join(host, "dist");
  for (const file of fs.readdirSync(dist).filter((file) => /\.m?js$/.test(file))) {
    const text = fs.readFileSync(path.join(dist, file), "utf8");
    const [, alias] =
      (text.includes("\nfunction loadOpenClawPlugins(") &&
        /\bloadOpenClawPlugins as ([\w$]+)/.exec(text)) ||
      [];
    if (alias) return (await import(pathToFileURL(path.join(dist, file)).href))[alias];
  }
  throw new Error(`OpenClaw ${version} has no loadOpenClawPlugins`);
}

/**
 * @param {string} folder
 * @param {string[]} files Each is a name, then its text.
 */
function write(folder, files) {
  for (const file of [`openclaw.plugin.json\n${MANIFEST}`, ...files]) {
    const [heading, ...lines] = file.split("\n");
    const [name, target] = heading.split(" -> ");
    const engine = 'api.registerContextEngine("p", ((globalThis.registered = api.id), () => ({})));';
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    const text = lines.join("\n").replaceAll("BOM", "\uFEFF").replaceAll("ENGINE", engine);
    if (target) fs.symlinkSync(target, path.join(folder, name));
    else fs.writeFileSync(path.join(folder, name), text);
  }
}

const load = await findLoader();
const cases = fs.readFileSync(
  new URL("../harness/tests/fixtures/loading.txt", import.meta.url),
  "utf8",
);
const logger = { debug() {}, info() {}, warn() {}, error() {} };
let differences = 0;
for (const [number, text] of cases.split("\n=== ").slice(1).entries()) {
  const [heading, ...files] = text.split("\n--- ");
  const [name, verdicts] = heading.split(": ");
  const folder = path.join(home, String(number), "plugin");
  write(folder, files);
  const [, id = "p"] = /"id": "([^"]+)"/.exec(text) ?? [];
  const plugins = {
    load: { paths: [folder] },
    slots: { memory: "none", contextEngine: "p" },
    // 2026.9 freezes the options only if there are any, and 2026.3 gives none unless there are.
    entries: { [id]: { enabled: true, ...(RELEASES[column] !== "2026.3" && { config: {} }) } },
  };
  let problem;
  Reflect.deleteProperty(globalThis, "registered");
  try {
    const registry = load({ config: { plugins }, logger, cache: false });
    const registrant = Reflect.get(globalThis, "registered") ?? id;
    const plugin = registry.plugins.find((/** @type {{ id: string }} */ it) => it.id === registrant);
    if (plugin?.status !== "loaded")
      problem = plugin?.error ?? registry.diagnostics[0]?.message ?? "not found";
    else if (!("registered" in globalThis)) problem = "no engine";
  } catch (error) {
    problem = String(error);
  }
  const expected = verdicts.split(" ")[column];
  if ((expected === "loads") === !problem) continue;
  differences++;
  console.log(
    `${name}: expected ${expected}, but OpenClaw ${version} says: ${problem?.split("\n")[0] ?? "loaded"}`,
  );
}
fs.rmSync(home, { recursive: true });
process.exit(differences > 0 ? 1 : 0);
