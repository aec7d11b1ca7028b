import fs from "node:fs";
import { register } from "node:module";
import os from "node:os";
import path from "node:path";

const source = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
const SDK = source(
  `export const delegateCompactionToRuntime = async () => ({ reason: "delegated" });`,
);
register(
  source(`export const resolve = (name, context, next) =>
    next(name === "openclaw/plugin-sdk/core" ? ${JSON.stringify(SDK)} : name, context);`),
);

let clock = 0;

export const text = (words) => [{ type: "text", text: words }];
export const message = (role, content, more) => ({ role, content, timestamp: ++clock, ...more });
export const turn = (words) => [message("user", words), message("assistant", text("Done."))];

export function folder(test) {
  const made = fs.mkdtempSync(path.join(os.tmpdir(), "engine-"));
  test.after(() => fs.rmSync(made, { recursive: true }));
  return made;
}

/** Registers a reference engine, as a gateway does when it starts. */
export async function start(name, state) {
  const plugin = (await import(`../../engines/${name}/index.js`)).default;
  const tools = {};
  let engine;
  plugin.register({
    runtime: { state: { resolveStateDir: () => state } },
    registerContextEngine: (_id, factory) => (engine = factory()),
    registerTool: (factory, { name }) => (tools[name] = factory),
    on() {},
  });
  const use = async (tool, context, input) =>
    (await tools[tool](context).execute("call", input)).content[0].text;
  return { engine, use };
}
