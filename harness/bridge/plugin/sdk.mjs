// `openclaw/plugin-sdk/*`, with the real release's subpaths and names.

import { setImmediate } from "node:timers";

import { report, settings, unsupplied } from "../host.mjs";
import { askNow } from "../wire.mjs";
import { supplied } from "./supplied.mjs";

const SPECIFIER = /^@?openclaw\/(plugin-sdk(?:\/.+?)?)(?:\.js)?$/;

/** @param {string} specifier */
export const isSdk = (specifier) =>
  SPECIFIER.test(specifier) && (settings.loader.strict || specifier[0] !== "@");

/**
 * Says whether a specifier names the host's own package, on a host that links it into a plugin's
 * copy.
 * @param {string} specifier
 */
export const isLinkedHost = (specifier) => specifier === "openclaw" && settings.loader.captures;

/** Returns the path of the host package's entry. The real one can be resolved, but not imported. */
export const hostFile = () => `${settings.folders.scratch}/node_modules/openclaw/dist/index.js`;

/** @type {Map<string, object>} */
const modules = new Map();
/** A removed subpath that the plugin imported. Cleared if it falls back to one that exists. */
let missed = "";

/** @param {string} specifier */
function noticeRemoved(specifier) {
  missed = specifier;
  setImmediate(() => missed && report({ kind: "sdk-removed", specifier: missed }));
}

/** @type {(exports: object, name: string, specifier: string) => void} */
function provide(exports, name, specifier) {
  const whole = `${name} from ${specifier}`;
  const stub = Object.hasOwn(supplied, name) ? supplied[name] : unsupplied(whole);
  // A constant or a schema counts as used when it is read, and a function only when it is called.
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
  const exports = modules.get(subpath) ?? create(subpath, specifier);
  missed = "";
  return exports;
}

/** @type {(subpath: string, specifier: string) => object} */
function create(subpath, specifier) {
  /** @type {{ names: string[] | null, wasRemoved: boolean }} */
  const { names, wasRemoved } = askNow("module.sdk", { subpath });
  if (!names) {
    if (wasRemoved) noticeRemoved(specifier);
    const error = new Error(`Cannot find module '${specifier}'`);
    throw Object.assign(error, { code: "MODULE_NOT_FOUND", specifier });
  }
  const exports = {};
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
