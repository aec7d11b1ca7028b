// Notices writes to files that are not the plugin's own. It lets them through.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

import { report, settings, task } from "../host.mjs";

/** Each function that writes, and which of its arguments it writes to. */
const WRITERS = {
  writeFile: [0],
  appendFile: [0],
  truncate: [0],
  open: [0],
  mkdir: [0],
  unlink: [0],
  rm: [0],
  rmdir: [0],
  rename: [0, 1],
  copyFile: [1],
  cp: [1],
  link: [1],
  symlink: [1],
};
const REMOVERS = ["unlink", "rm", "rmdir"];
const HOST_STORE = /^agents\/[^/]+\/(sessions\/sessions\.json|agent\/openclaw-agent\.sqlite)$/;
const TRANSCRIPT = /^agents\/[^/]+\/sessions\/[^/.]+\.jsonl$/;
/** Where the host keeps logs and temporary files, its plugins' among them. */
const HOST_TEMPORARY = /^(\/private)?\/tmp\/openclaw(-\d+)?(\/|$)/;

const { existsSync } = fs;

/** @type {(file: string, folder: string) => boolean} */
const isWithin = (file, folder) => file === folder || file.startsWith(folder + path.sep);

/** @param {string} file */
function placeOf(file) {
  const { scratch, state } = settings.folders;
  const inState = isWithin(file, state) ? file.slice(state.length + 1) : "";
  if (inState === "openclaw.json") return "host-config";
  if (HOST_STORE.test(inState) || (TRANSCRIPT.test(inState) && existsSync(file)))
    return "transcript";
  if (isWithin(file, "/dev") && !isWithin(file, "/dev/shm")) return undefined;
  if (HOST_TEMPORARY.test(file)) return undefined;
  if (task.getStore()?.isDiscovery) return "discovery";
  return isWithin(file, scratch) || isWithin(file, settings.plugin.root) ? undefined : "outside";
}

/** @type {(name: string, target: unknown) => void} */
function notice(name, target) {
  const isPath = typeof target === "string" || Buffer.isBuffer(target) || target instanceof URL;
  if (!isPath) return;
  const file = path.resolve(target instanceof URL ? fileURLToPath(target) : String(target));
  const place = placeOf(file);
  if (!place) return;
  const changesNothing =
    name === "mkdir" ? existsSync(file) : REMOVERS.includes(name) && !existsSync(file);
  if (changesNothing) return;
  const { home } = settings.folders;
  report({
    kind: "wrote",
    place,
    path: isWithin(file, home) ? `~${file.slice(home.length)}` : file,
  });
}

/** @param {unknown} flags */
function opensForWriting(flags) {
  const { O_WRONLY, O_RDWR } = fs.constants;
  if (typeof flags === "number") return (flags & (O_WRONLY | O_RDWR)) !== 0;
  return typeof flags === "string" && /[wa+]/.test(flags);
}

export function watchFiles() {
  for (const [name, targets] of Object.entries(WRITERS)) {
    /** @type {[any, string][]} */
    const forms = [
      [fs, name],
      [fs, `${name}Sync`],
      [fs.promises, name],
    ];
    for (const [owner, key] of forms) {
      const original = owner[key];
      owner[key] = (/** @type {unknown[]} */ ...args) => {
        if (name !== "open" || opensForWriting(args[1]))
          targets.forEach((at) => notice(name, args[at]));
        return original(...args);
      };
    }
  }

  // This one reads the account's home folder, whatever HOME says.
  const { userInfo } = os;
  os.userInfo = /** @type {any} */ (() => ({ ...userInfo(), homedir: settings.folders.home }));
}
