// `openclaw/plugin-sdk/*`, with the real release's subpaths and names.

import { setImmediate } from "node:timers";

import { report, settings, unsupplied } from "../host.mjs";
import { askNow } from "../wire.mjs";
import { supplied } from "./supplied.mjs";
import { noticeUnknown, withUnknown } from "./unknown.mjs";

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

/** @typedef {{ version: string, hasHappened: boolean }} Removal A removal that release notes announce. */

/**
 * The announced removals of each subpath that was asked for, by name. `*` is the whole subpath.
 * @type {Map<string, Map<string, Removal>>}
 */
const removals = new Map();

/** @param {string} specifier */
const subpathOf = (specifier) => SPECIFIER.exec(specifier)?.[1] ?? "";

/** @type {(subpath: string, name: string) => Removal | undefined} */
const removalOf = (subpath, name) => removals.get(subpath)?.get(name);

/**
 * Reports the use of an export, or of a whole subpath, that a later release removes.
 * @type {(subpath: string, name: string) => void}
 */
function noticeRetired(subpath, name) {
  const removal = removalOf(subpath, name);
  if (!removal || removal.hasHappened) return;
  const whole = `${name === "*" ? "" : `${name} from `}openclaw/${subpath}`;
  report({ kind: "sdk-retired", name: whole, version: removal.version });
}

/** @type {(exports: object, name: string, subpath: string) => void} */
function provide(exports, name, subpath) {
  const whole = `${name} from openclaw/${subpath}`;
  const stub = Object.hasOwn(supplied, name) ? supplied[name] : unsupplied(whole);
  // A constant or a schema counts as used when it is read, and a function only when it is called.
  const isValue =
    !Object.hasOwn(supplied, name) && /^[A-Z\d_]+$|^[A-Z]\w*Schema$|^z$|^Type$/.test(name);
  const get = () => {
    if (isValue) report({ kind: "unsupplied", name: whole });
    noticeRetired(subpath, name);
    return stub;
  };
  Object.defineProperty(exports, name, { get, enumerable: !isValue });
}

/** @param {string} specifier */
export function sdkModule(specifier) {
  const subpath = subpathOf(specifier);
  const exports = modules.get(subpath) ?? create(subpath, specifier);
  noticeRetired(subpath, "*");
  missed = "";
  return exports;
}

/**
 * Says whether a subpath has a name that a module imports from it.
 * @type {(specifier: string, name: string) => boolean}
 */
export function hasExport(specifier, name) {
  noticeRetired(subpathOf(specifier), name);
  return name in sdkModule(specifier);
}

/** @type {(subpath: string, specifier: string) => object} */
function create(subpath, specifier) {
  /** @type {{ names: string[] | null, wasRemoved: boolean, retired: Record<string, Removal> }} */
  const { names, wasRemoved, retired } = askNow("module.sdk", { subpath });
  removals.set(subpath, new Map(Object.entries(retired)));
  const isGone = (/** @type {string} */ name) => removalOf(subpath, name)?.hasHappened;
  if (isGone("*") || wasRemoved || (!names && !settings.loader.mayHaveMore)) {
    if (isGone("*") || wasRemoved) noticeRemoved(specifier);
    const error = new Error(`Cannot find module '${specifier}'`);
    throw Object.assign(error, { code: "MODULE_NOT_FOUND", specifier });
  }
  if (!names) noticeUnknown(`openclaw/${subpath}`);
  const known = {};
  for (const name of new Set(names)) if (!isGone(name)) provide(known, name, subpath);
  const exports = withUnknown(known, (name) => (isGone(name) ? undefined : `${name} from openclaw/${subpath}`));
  modules.set(subpath, exports);
  return exports;
}

/**
 * Names the host that lacks an export, or a whole subpath.
 * @type {(specifier: string, name: string) => string}
 */
export function hostWithout(specifier, name) {
  const removal = removalOf(subpathOf(specifier), name);
  const source = removal ? ` (by the notes of ${removal.version}: read, not observed)` : "";
  return `OpenClaw ${settings.hostVersion}${source}`;
}

/** @param {string} specifier */
export function explainMissingSubpath(specifier) {
  const message = `the plugin imports "${specifier}", which ${hostWithout(specifier, "*")} does not have`;
  const help = specifier.endsWith("/plugin-sdk")
    ? 'import from a subpath, such as "openclaw/plugin-sdk/core"'
    : "import from a subpath that this release exports, or declare the hosts that the plugin needs in `openclaw.compat.pluginApi`";
  return { cause: "sdk-import", message, help };
}
