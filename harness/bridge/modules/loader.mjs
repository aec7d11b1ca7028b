// Runs a plugin's files. As on the host, that is synchronous: ctxcheck rewrites ES modules and
// TypeScript into plain functions. Dependencies are left to Node wherever it can load them.

import Module, { createRequire, isBuiltin } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { types } from "node:util";

import { Refused } from "../errors.mjs";
import { settings } from "../host.mjs";
import { isSdk, sdkModule } from "../plugin/sdk.mjs";
import { askNow } from "../wire.mjs";
import { isOldNode, lack, noticeNewerModule } from "./node-version.mjs";
import { isOwn, isTypeScript, resolve } from "./resolve.mjs";
import { mapStacks, rewritten } from "./stack.mjs";

/** @typedef {{ exports: any, id: string, filename: string, path: string }} Record */
/** @typedef {{ code: string, isModule: boolean, awaits: boolean, run?: Function }} Compiled */

/** Why Node may fail to `require` a dependency that the host's loader can run. */
const NEEDS_REWRITING = /^ERR_(REQUIRE_ESM|REQUIRE_CYCLE_MODULE|MODULE_NOT_FOUND|UNSUPPORTED_DIR_IMPORT|IMPORT_ATTRIBUTE_MISSING|IMPORT_ASSERTION_TYPE_MISSING)$/;

const nativeRequire = createRequire(import.meta.url);
const internals = /** @type {any} */ (Module);

/** @type {Map<string, Compiled>} */
const compiled = new Map();
/** @type {WeakMap<object, object>} */
const namespaces = new WeakMap();

/** @param {string} file */
function compile(file) {
  let result = compiled.get(file);
  if (!result) {
    const { error, ...parts } = askNow("module.load", { file });
    if (error) throw new SyntaxError(error);
    compiled.set(file, (result = /** @type {Compiled} */ (parts)));
    rewritten.add(file);
  }
  return result;
}

/** Node's own compiler, so that `import()` works even within `eval`. @type {(code: string, file: string) => Function} */
function evaluate(code, file) {
  try {
    return new internals(file)._compile(code, file, "commonjs");
  } catch (error) {
    // The text has parsed once already.
    if (isOldNode && error instanceof SyntaxError) lack(`the syntax of ${path.basename(file)}`);
    throw error;
  }
}

/** What `import * as` gives for a module that may be CommonJS. @param {any} exports */
function namespace(exports) {
  if (Object(exports) !== exports) return { default: exports };
  if (types.isModuleNamespaceObject(exports) || (exports.__esModule && "default" in exports)) return exports;
  if (exports[Symbol.toStringTag] === "Module") return exports;
  let result = namespaces.get(exports);
  if (!result) {
    namespaces.set(exports, (result = Object.create(exports)));
    for (const key of Object.keys(exports)) {
      Object.defineProperty(result, key, { get: () => exports[key], enumerable: true, configurable: true });
    }
    Object.defineProperty(result, "default", { value: exports, enumerable: true });
  }
  return result;
}

/** @type {(exports: object, source: any) => void} */
function exportAll(exports, source) {
  for (const key of Object.keys(source)) {
    if (key === "default" || key === "__esModule" || Object.hasOwn(exports, key)) continue;
    Object.defineProperty(exports, key, { get: () => source[key], enumerable: true, configurable: true });
  }
}

/** What the rewritten form of TypeScript's decorators calls. */
const helpers = {
  /** @type {(decorators: Function[], target: any, key?: string, descriptor?: any) => unknown} */
  decorate(decorators, target, key, descriptor) {
    if (key === undefined) return decorators.reduceRight((made, apply) => apply(made) ?? made, target);
    const own = descriptor === null ? Object.getOwnPropertyDescriptor(target, key) : descriptor;
    const last = decorators.reduceRight((made, apply) => apply(target, key, made) ?? made, own);
    return last && Object.defineProperty(target, key, last);
  },
  /** @type {(at: number, apply: Function) => (target: unknown, key: unknown) => void} */
  decorateParam: (at, apply) => (target, key) => void apply(target, key, at),
};

class TopLevelAwait extends Refused {
  /** @param {string} file */
  constructor(file) {
    const help = "move the `await` into the engine's factory or a service's `start`: the host loads plugins synchronously";
    super("top-level-await", `${path.relative(settings.plugin.root, file)} uses \`await\` at the top level`, help);
  }
}

/** One evaluation of the plugin's modules. Each registration has its own. */
export class Graph {
  /** @type {Map<string, Record>} */
  #records = new Map();

  /** @type {(specifier: string, importer: string, how: "import" | "require") => any} */
  require(specifier, importer, how) {
    if (isSdk(specifier)) return sdkModule(specifier);
    if (isBuiltin(specifier) || specifier.startsWith("node:")) return nativeRequire(specifier);
    return this.load(resolve(specifier, importer, how));
  }

  /** @param {string} file */
  load(file) {
    const known = this.#records.get(file);
    if (known) return known.exports;
    if (/\.(json|node)$/.test(file)) return nativeRequire(file);
    if (!isOwn(file) && !isTypeScript(file)) {
      try {
        return nativeRequire(file);
      } catch (error) {
        const { code } = Object(error);
        if (code === "ERR_REQUIRE_ASYNC_MODULE") throw new TopLevelAwait(file);
        if (!NEEDS_REWRITING.test(code)) throw error;
      }
    }
    const source = compile(file);
    if (source.awaits) throw new TopLevelAwait(file);
    source.run ??= evaluate(source.code, file);
    const record = this.#record(file, source);
    try {
      this.#run(source.run, record, (specifier) => namespace(this.require(specifier, file, "import")));
    } catch (error) {
      this.#records.delete(file);
      throw error;
    }
    return record.exports;
  }

  /** @type {(specifier: string, importer: string) => Promise<unknown>} */
  async import(specifier, importer) {
    if (specifier.startsWith("data:")) return import(specifier);
    try {
      return namespace(this.require(specifier, importer, "import"));
    } catch (error) {
      if (Object(error).code === "MODULE_NOT_FOUND") Object(error).code = "ERR_MODULE_NOT_FOUND";
      if (!(error instanceof TopLevelAwait)) throw error;
    }
    const file = resolve(specifier, importer, "import");
    if (!isOwn(file)) return import(pathToFileURL(file).href);
    const { code } = askNow("module.load", { file, asynchronous: true });
    const record = this.#record(file, compile(file));
    await this.#run(evaluate(code, file), record, (inner) => this.import(inner, file));
    return record.exports;
  }

  /** @type {(file: string, source: Compiled) => Record} */
  #record(file, { isModule }) {
    const record = { exports: {}, id: file, filename: file, path: path.dirname(file) };
    if (isModule) {
      Object.defineProperties(record.exports, { __esModule: { value: true }, [Symbol.toStringTag]: { value: "Module" } });
    }
    this.#records.set(file, record);
    return record;
  }

  /** The arguments are in the order of the wrapper in `transform.rs`. @type {(run: Function, record: Record, importNow: (specifier: string) => unknown) => unknown} */
  #run(run, record, importNow) {
    const { exports, filename, path: dirname } = record;
    /** @type {(specifier: string, how?: "import" | "require") => string} */
    const find = (specifier, how = "require") => {
      if (isSdk(specifier)) return sdkModule(specifier) && specifier;
      return isBuiltin(specifier) ? specifier : resolve(specifier, filename, how);
    };
    const require = Object.assign((/** @type {string} */ specifier) => this.require(specifier, filename, "require"), {
      resolve: (/** @type {string} */ specifier) => find(specifier),
      cache: nativeRequire.cache,
    });
    const meta = {
      url: pathToFileURL(filename).href,
      filename,
      dirname,
      resolve(/** @type {string} */ specifier) {
        if (specifier.startsWith(".")) return new URL(specifier, meta.url).href;
        const found = find(specifier, "import");
        return path.isAbsolute(found) ? pathToFileURL(found).href : found;
      },
    };
    const importLater = async (/** @type {unknown} */ specifier) => this.import(String(await specifier), filename);
    const all = (/** @type {unknown} */ source) => exportAll(exports, source);
    const body = run(exports, require, record, filename, dirname, exports, importNow, importLater, all, meta, Object.defineProperty, helpers);
    return body.call(exports);
  }
}

/** Brings the SDK and TypeScript to `createRequire`, and to dependencies. @param {Graph} graph */
export function hookIntoNode(graph) {
  mapStacks();
  const { _load: load } = internals;
  /** @type {(specifier: string, parent?: { filename?: string }, ...rest: unknown[]) => unknown} */
  internals._load = (specifier, parent, ...rest) => {
    if (isSdk(specifier)) return sdkModule(specifier);
    noticeNewerModule(specifier);
    const importer = parent?.filename;
    const isOurs = importer && rewritten.has(importer) && !isBuiltin(specifier) && !specifier.startsWith("node:");
    return isOurs ? graph.require(specifier, importer, "require") : load.call(Module, specifier, parent, ...rest);
  };
}
