// `openclaw/plugin-sdk/*`, with the real release's subpaths and names.

import { report, settings, unsupplied } from "../host.mjs";
import { askNow } from "../wire.mjs";
import { supplied } from "./supplied.mjs";

const SPECIFIER = /^@?openclaw\/(plugin-sdk(?:\/.+?)?)(?:\.js)?$/;

/** @param {string} specifier */
export const isSdk = (specifier) =>
  SPECIFIER.test(specifier) && (settings.loader.strict || specifier[0] !== "@");

/** @type {Map<string, object>} */
const modules = new Map();

/** @type {(exports: object, name: string, specifier: string) => void} */
function provide(exports, name, specifier) {
  const whole = `${name} from ${specifier}`;
  const stub = Object.hasOwn(supplied, name) ? supplied[name] : unsupplied(whole);
  // A constant or a schema is used by being read, and a function only by being called.
  const isValue =
    !Object.hasOwn(supplied, name) && /^[A-Z\d_]+$|^[A-Z]\w*Schema$|^z$|^Type$/.test(name);
  const get = () => {
    if (isValue) report({ kind: "unsupplied", name: whole });
    return stub;
  };
  Object.defineProperty(exports, name, { get, enumerable: !isValue });
}

/** @param {string} specifier */
export function sdkModule(specifier) {
  const subpath = SPECIFIER.exec(specifier)?.[1] ?? "";
  let exports = modules.get(subpath);
  if (exports) return exports;
  /** @type {string[] | null} */
  const names = askNow("module.sdk", { subpath });
  if (!names) {
    const error = new Error(`Cannot find module '${specifier}'`);
    throw Object.assign(error, { code: "MODULE_NOT_FOUND", specifier });
  }
  exports = {};
  for (const name of new Set(names)) provide(exports, name, `openclaw/${subpath}`);
  modules.set(subpath, exports);
  return exports;
}

/** @param {string} specifier */
export function explainMissingSubpath(specifier) {
  const message = `the plugin imports "${specifier}", which OpenClaw ${settings.hostVersion} does not have`;
  const help = specifier.endsWith("/plugin-sdk")
    ? 'import from a subpath, such as "openclaw/plugin-sdk/core"'
    : "import from a subpath that this release exports, or declare the hosts that the plugin needs in `openclaw.compat.pluginApi`";
  return { cause: "sdk-import", message, help };
}
