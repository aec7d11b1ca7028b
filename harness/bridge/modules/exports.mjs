// Asks Node which names an ES module can import from a CommonJS file. Node finds those in the text
// of the file, and misses some that exist when it runs.

import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { settings } from "../host.mjs";

const nativeRequire = createRequire(import.meta.url);
// These are not the plugin's writes, so they bypass the guard.
const { mkdtempSync, writeFileSync } = fs;

/** @type {Map<string, string | undefined>} */
const answers = new Map();
let folder = "";

/**
 * Returns the first of `names` that Node does not find. A Node that cannot `require` an ES module
 * cannot be asked, so all names then count as found.
 * @type {(file: string, names: string[]) => string | undefined}
 */
export function findUnseenExport(file, names) {
  const list = names.map((name, number) => `${JSON.stringify(name)} as _${number}`);
  // Linking comes first, and the throw then keeps the file from running again.
  const text = `import "data:text/javascript,throw 0";
    import { ${list.join()} } from ${JSON.stringify(pathToFileURL(file))};`;
  if (!answers.has(text)) answers.set(text, tryToLink(text, names));
  return answers.get(text);
}

/** @type {(text: string, names: string[]) => string | undefined} */
function tryToLink(text, names) {
  folder ||= mkdtempSync(path.join(settings.folders.scratch, "link-"));
  const importer = path.join(folder, `${answers.size}.mjs`);
  writeFileSync(importer, text);
  try {
    nativeRequire(importer);
  } catch (error) {
    if (error instanceof SyntaxError) return names.find((name) => error.message.includes(`'${name}'`));
  }
  return undefined;
}
