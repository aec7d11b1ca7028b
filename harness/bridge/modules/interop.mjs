// What one module sees of another. Node's own loader and the host's TypeScript loader differ here.

import { readFileSync } from "node:fs";
import path from "node:path";
import { types } from "node:util";

/** The exports of the ES modules that we ran. @type {WeakSet<object>} */
export const modules = new WeakSet();
/** @type {WeakMap<object, object>} */
const wrappers = new WeakMap();
/** @type {Map<string, unknown>} */
const packageTypes = new Map();

/** @param {any} exports */
export const isModule = (exports) => modules.has(exports) || types.isModuleNamespaceObject(exports);

/** @type {(target: object, source: any, key: string) => void} */
function forward(target, source, key) {
  Object.defineProperty(target, key, {
    get: () => source[key],
    enumerable: true,
    configurable: true,
  });
}

/**
 * Returns an object with the same members as `exports`, and with `exports` itself as `default`.
 * @param {any} exports
 */
function wrap(exports) {
  if (Object(exports) !== exports) return { default: exports };
  let wrapper = wrappers.get(exports);
  if (!wrapper) {
    wrappers.set(exports, (wrapper = Object.create(exports)));
    for (const key of Object.keys(exports)) forward(Object(wrapper), exports, key);
    Object.defineProperty(wrapper, "default", { value: exports, enumerable: true });
  }
  return wrapper;
}

/**
 * Returns the object that `import * as` gives for a module.
 * @param {any} exports
 * @param {"node" | "compiler" | "lenient"} style `lenient` uses the module as its missing default
 */
export function namespace(exports, style) {
  const isMarked = isModule(exports) || (style !== "node" && exports?.__esModule);
  return isMarked && (style !== "lenient" || "default" in exports) ? exports : wrap(exports);
}

/** @type {(exports: object, source: any) => void} */
export function exportAll(exports, source) {
  for (const key of Object.keys(source)) {
    if (key !== "default" && key !== "__esModule" && !Object.hasOwn(exports, key))
      forward(exports, source, key);
  }
}

/** @type {(folder: string) => unknown} */
function packageType(folder) {
  if (!packageTypes.has(folder)) {
    try {
      packageTypes.set(
        folder,
        JSON.parse(readFileSync(path.join(folder, "package.json"), "utf8")).type,
      );
    } catch {
      packageTypes.set(
        folder,
        folder === path.dirname(folder) ? undefined : packageType(path.dirname(folder)),
      );
    }
  }
  return packageTypes.get(folder);
}

/**
 * Returns `module` or `commonjs`, or `undefined` if Node decides by the file's syntax.
 * @param {string} file
 */
export function declaredFormat(file) {
  return (
    { ".mjs": "module", ".cjs": "commonjs" }[path.extname(file)] ?? packageType(path.dirname(file))
  );
}

/** The helpers that compiled TypeScript decorators call. */
export const babelHelpers = {
  /** @type {(decorators: Function[], target: any, key?: string, descriptor?: any) => unknown} */
  decorate(decorators, target, key, descriptor) {
    if (key === undefined)
      return decorators.reduceRight((made, apply) => apply(made) ?? made, target);
    const own = descriptor === null ? Object.getOwnPropertyDescriptor(target, key) : descriptor;
    const last = decorators.reduceRight((made, apply) => apply(target, key, made) ?? made, own);
    return last && Object.defineProperty(target, key, last);
  },
  /** @type {(at: number, apply: Function) => (target: unknown, key: unknown) => void} */
  decorateParam: (at, apply) => (target, key) => void apply(target, key, at),
};
