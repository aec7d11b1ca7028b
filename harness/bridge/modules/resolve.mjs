// Finds the file that a specifier means, as the host's TypeScript loader does.

import { realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { settings } from "../host.mjs";

const ENDINGS = [".ts", ".tsx", ".mts", ".cts", ".js", ".mjs", ".cjs", ".json"];

/** @param {string} file */
export const isTypeScript = (file) => /\.([cm]?ts|tsx)$/.test(file);

/**
 * Says whether a file belongs to the plugin itself, and not to a dependency.
 * @param {string} file
 */
export function isOwn(file) {
  const { root } = settings.plugin;
  const rest = file.startsWith(root + path.sep) ? file.slice(root.length) : file;
  return !rest.includes("/node_modules/");
}

/** @param {string} file */
function isFile(file) {
  try {
    return statSync(file, { throwIfNoEntry: false })?.isFile();
  } catch {
    return false;
  }
}

/** @param {string} base */
function findFile(base) {
  const found = [
    base,
    base.replace(/\.([cm]?)js(x?)$/, ".$1ts$2"),
    ...ENDINGS.map((ending) => base + ending),
    ...ENDINGS.map((ending) => path.join(base, `index${ending}`)),
  ].find(isFile);
  return found && realpathSync.native(found);
}

/**
 * Finds a file in the plugin's copy. A module outside the package is not in the copy, but the host
 * still loads it, so this falls back to the original path.
 * @param {string} base
 */
function findInCopy(base) {
  const { mirror, root } = settings.plugin;
  const isBeside = base.startsWith(mirror + path.sep) && !base.startsWith(root + path.sep);
  return findFile(base) ?? (isBeside ? findFile(base.slice(mirror.length)) : undefined);
}

/** @type {(specifier: string, importer: string) => string | undefined} */
function findImport(specifier, importer) {
  try {
    return findFile(fileURLToPath(import.meta.resolve(specifier, pathToFileURL(importer).href)));
  } catch {
    return undefined;
  }
}

/** @type {(specifier: string, importer: string, how: "import" | "require") => string} */
export function resolve(specifier, importer, how) {
  const name = specifier.startsWith("file:") ? fileURLToPath(specifier) : specifier;
  const isPath = /^(\.\.?(\/|$)|\/)/.test(name);
  const inFolder = (/** @type {string} */ file) => findInCopy(path.resolve(path.dirname(importer), file));
  const found = isPath
    ? (inFolder(name) ?? inFolder(name.replace(/[?#].*/, "")))
    : how === "import" && findImport(name, importer);
  if (found) return found;
  const { resolve: findRequire } = createRequire(importer);
  try {
    return findRequire(name);
  } catch (error) {
    const inPackages = () =>
      findRequire
        .paths(name)
        ?.map((folder) => findFile(path.join(folder, name)))
        .find(Boolean);
    const other =
      !isPath &&
      (findImport(name, importer) ?? (Object(error).code === "MODULE_NOT_FOUND" && inPackages()));
    if (other) return other;
    throw Object.assign(Object(error), { specifier });
  }
}
