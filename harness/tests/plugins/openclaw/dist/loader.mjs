// Stands in for an installed OpenClaw's loader. The plugin's file `verdict` says what it makes of the
// plugin: `engine`, `none`, `exit`, or else the text of a refusal.

import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const PLUGIN_HOOK_NAMES = [
  "gateway_start",
];

const api = {
  id: "probe",
  registerContextEngine() {},
  registerNovel() {},
  runtime: { state: { resolveStateDir() {} } },
};

function loadOpenClawPlugins({ config }) {
  const [folder] = config.plugins.load.paths;
  const isProbe = "probe" in config.plugins.entries;
  if (isProbe) createRequire(import.meta.url)(path.join(folder, "index.cjs"))(api);
  const verdict = isProbe ? "engine" : fs.readFileSync(path.join(folder, "verdict"), "utf8");
  if (verdict === "exit") process.exit(1);
  const contextEngineIds = { engine: ["any"], none: [] }[verdict];
  const record = contextEngineIds ? { status: "loaded", contextEngineIds } : { status: "error", error: verdict };
  return { plugins: [record], diagnostics: [] };
}

export { PLUGIN_HOOK_NAMES as h, loadOpenClawPlugins as l };
