// Packs the launcher and one platform's program. `.ci/pack-npm` prepares what this needs.

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

import { PLATFORMS } from "../npm/binary.js";

const LICENCES = { "LICENSE-MIT": "LICENSE-MIT", "LICENSE-APACHE": "LICENSE-APACHE" };

const [binary] = process.argv.slice(2);
const output = resolve("target/npm");
const version = execFileSync(binary, ["--version"], { encoding: "utf8" }).trim().split(" ")[1];
const launcher = JSON.parse(readFileSync("npm/package.json", "utf8"));
const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repositoryName } = process.env;
// npm accepts a provenance statement only from the repository that the package names.
const repository = repositoryName && { type: "git", url: `git+${server}/${repositoryName}.git` };

/**
 * @param {object} manifest
 * @param {Record<string, string>} files the source of each file or folder, by its name in the package
 */
function pack(manifest, files) {
  const folder = mkdtempSync(join(tmpdir(), "ctxcheck-pack-"));
  for (const [name, source] of Object.entries({ ...files, ...LICENCES })) {
    cpSync(source, join(folder, name), { recursive: true, dereference: true });
  }
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, version, repository }, null, 2));
  execFileSync("npm", ["pack", "--loglevel=warn", "--pack-destination", output], { cwd: folder, stdio: "inherit" });
  rmSync(folder, { recursive: true });
}

rmSync(output, { recursive: true, force: true });
mkdirSync(output, { recursive: true });
const optionalDependencies = Object.fromEntries(PLATFORMS.map((platform) => [`@ctxcheck/${platform}`, version]));
pack({ ...launcher, optionalDependencies }, { ".": "npm", schemas: "schemas", "README.md": "README.md" });

const { platform, arch } = process;
const manifest = {
  name: `@ctxcheck/${platform}-${arch}`,
  description: `The ctxcheck program for ${platform} on ${arch}. Install the package ctxcheck.`,
  license: launcher.license,
  os: [platform],
  cpu: [arch],
  libc: platform === "linux" ? ["glibc"] : undefined,
  preferUnplugged: true,
};
pack(manifest, { ctxcheck: binary });
