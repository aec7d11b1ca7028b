// Runs the commands of docs/tutorial.md, saves its files and applies its diffs, in order.
// Only the installation of other packages has the network. Everything else has loopback only, and
// nothing but Node and a shell on the path.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";

const PROGRAMS = ["node", "npm", "npx", "sh", "cp", "git"];
const NEEDS_NETWORK = /^npm install --save-dev vitest/;
/** The tutorial's reader waits for these. The test shortens them. */
const SHORTER = /** @type {const} */ ([
  [/--time \S+/, "--time 3s"],
  [/^(npx ctxcheck run \.)$/, "$1 --suite ctxcheck-scenarios --suite commit --host 2026.9"],
  [/^(npx ctxcheck diff .*)/, "$1 --suite ctxcheck-scenarios --host 2026.9"],
  [/^(npx ctxcheck compare .*)/, "$1 --suite coding"],
]);

const work = mkdtempSync(join(tmpdir(), "ctxcheck-tutorial-"));
const [project, path, home] = ["my-engine", "path", "home"].map((name) => join(work, name));
[project, path, home].forEach((folder) => mkdirSync(folder));
writeFileSync(join(home, ".gitconfig"), "[user]\nname = Reader\nemail = reader@example.org\n");
for (const name of PROGRAMS) {
  symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), join(path, name));
}
const offline = [resolve(".ci/loopback-only"), "env", "-i", `PATH=${path}`, `HOME=${home}`, `CLONE=${process.cwd()}`, "npm_config_offline=true"];

/** @param {string} line a command, with `# exits with N` if it is to fail */
function run(line) {
  const [text, code = "0"] = line.split(/\s+# exits with /);
  const command = SHORTER.reduce((it, [pattern, shorter]) => it.replace(pattern, shorter), text);
  console.log(command);
  const [program, ...args] = [...(NEEDS_NETWORK.test(command) ? [] : offline), "sh", "-c", command];
  const { status, stdout, stderr } = spawnSync(program, args, { cwd: project, encoding: "utf8" });
  assert.equal(status, Number(code), stdout + stderr);
  return stdout;
}

/** @param {string} diff a first line that names the file, and lines that start with `-` or `+` */
function apply(diff) {
  const [header, ...lines] = diff.split("\n");
  const file = join(project, header.replace("@@ ", ""));
  const [before, after] = ["-", "+"].map((sign) => lines.filter((it) => it[0] === sign).map((it) => it.slice(1)).join("\n"));
  const text = readFileSync(file, "utf8");
  assert.ok(text.includes(before), `${file} lacks:\n${before}`);
  writeFileSync(file, text.replace(before, () => after));
}

let printed = "";
for (const [, language, text] of readFileSync("docs/tutorial.md", "utf8").matchAll(/^```(\w+)\n(.*?)\n```$/gms)) {
  const name = /^(?:#|\/\/) (\S+\.\w+)\n/.exec(text)?.[1];
  if (name) {
    mkdirSync(dirname(join(project, name)), { recursive: true });
    writeFileSync(join(project, name), `${text}\n`);
  } else if (language === "diff") {
    apply(text);
  } else if (language === "sh") {
    printed = text.split("\n").map(run).join("");
  } else if (language === "output") {
    for (const line of text.split("\n")) assert.ok(printed.includes(line), `this was not printed:\n${line}\n\n${printed}`);
  }
}
rmSync(work, { recursive: true });
console.log("the tutorial holds");
