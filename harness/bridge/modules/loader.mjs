// Runs a plugin's files. As on the host, that is synchronous: ctxcheck rewrites ES modules and
// TypeScript into plain functions. Dependencies are left to Node wherever it can load them.

import Module, { createRequire, isBuiltin } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import vm from "node:vm";

import { Refused } from "../errors.mjs";
import { settings } from "../host.mjs";
import { hasExport, hostFile, hostWithout, isLinkedHost, isSdk, sdkModule } from "../plugin/sdk.mjs";
import { askNow } from "../wire.mjs";
import { findUnseenExport } from "./exports.mjs";
import {
  babelHelpers,
  declaredFormat,
  exportAll,
  isModule,
  modules,
  namespace,
} from "./interop.mjs";
import { isOldNode, noticeNewerModule, reportMissingFeature } from "./node-version.mjs";
import { isOwn, isTypeScript, resolve } from "./resolve.mjs";
import { mapStacks, rewritten } from "./stack.mjs";

/**
 * @typedef {{ exports: any, id: string, filename: string, path: string, loaded: boolean }} Loaded
 * @typedef {{ body: string, isModule: boolean, awaits: boolean, needsCompiler: boolean, bareJson?: string, map?: string }} Source
 */

/**
 * The error codes with which Node fails to `require` a dependency that the host's loader can run.
 */
const NEEDS_REWRITING =
  /^ERR_(REQUIRE_ESM|REQUIRE_CYCLE_MODULE|MODULE_NOT_FOUND|UNSUPPORTED_DIR_IMPORT|IMPORT_ATTRIBUTE_MISSING|IMPORT_ASSERTION_TYPE_MISSING)$/;
/** Both strings have the same length, so that replacing one with the other moves no column. */
const [AWAITED_IMPORT, PLAIN_IMPORT] = ["await __vite_ssr_import__(", "      __vite_ssr_import__("];

const nativeRequire = createRequire(import.meta.url);
const internals = /** @type {any} */ (Module);

/** @type {Map<string, Source>} */
const sources = new Map();
/** @type {Map<string, Function>} */
const compiled = new Map();

/** @param {string} file */
const shown = (file) => path.relative(settings.plugin.root, file);

/** @type {(file: string) => Source} */
function read(file) {
  const source = sources.get(file) ?? askNow("module.load", { file });
  if (source.error) throw new SyntaxError(source.error);
  sources.set(file, source);
  rewritten.add(file);
  return source;
}

/**
 * Compiles a file. `names` are bound outside the module's scope, so the module may redeclare them.
 * @type {(file: string, names: string[], isAsync: boolean) => Function}
 */
function compile(file, names, isAsync) {
  const { body, isModule, map } = read(file);
  const head = `return ${isAsync ? "async " : ""}function () {${isModule ? "'use strict';" : ""}`;
  const key = `${head}${names}${file}`;
  let run = compiled.get(key);
  if (run) return run;
  const code = `${head}${isAsync ? body : body.replaceAll(AWAITED_IMPORT, PLAIN_IMPORT)}\n}`;
  try {
    // The option lets `import()` work within `eval`, where bundles hide it from their bundler.
    const options = {
      filename: file,
      importModuleDynamically: vm.constants?.USE_MAIN_CONTEXT_DEFAULT_LOADER,
    };
    run = vm.compileFunction(map ? `${code}\n//# sourceMappingURL=${map}` : code, names, options);
  } catch (error) {
    // ctxcheck has already parsed this text, so a syntax error means that Node is too old.
    if (isOldNode && error instanceof SyntaxError) reportMissingFeature(`the syntax of ${shown(file)}`);
    throw error;
  }
  compiled.set(key, run);
  return run;
}

class TopLevelAwait extends Refused {
  /** @param {string} file */
  constructor(file) {
    const help =
      "move the `await` into the engine's factory or a service's `start`: the host loads plugins synchronously";
    super("top-level-await", `${shown(file)} uses \`await\` at the top level`, help);
  }
}

/** @type {(file: string, specifier: string, name: string) => Refused} */
function missingExport(file, specifier, name) {
  const where = isSdk(specifier) ? ` on ${hostWithout(specifier, name)}` : "";
  const help =
    "import a name that exists; for one that only some hosts have, use `import * as` and check for it";
  return new Refused(
    "export-missing",
    `${shown(file)} imports \`${name}\` from "${specifier}", which has no such export${where}`,
    help,
  );
}

/** One evaluation of the plugin's modules. Each registration has its own. */
export class Graph {
  /** @type {Map<string, Loaded>} */
  #loaded = new Map();
  /** The exports of ES modules that may still gain names, or that lost type-only names. */
  #open = new WeakSet();
  /**
   * The imports from a module that had yet to finish, as in a cycle. They are checked when it has.
   * @type {Map<unknown, Parameters<typeof missingExport>[]>}
   */
  #unchecked = new Map();

  /** @param {boolean} isNative whether JavaScript files are held to Node's own rules */
  constructor(isNative) {
    this.isNative = isNative;
  }

  /** @type {(specifier: string, importer: string, how: "import" | "require") => any} */
  require(specifier, importer, how) {
    if (isSdk(specifier)) return sdkModule(specifier);
    if (isBuiltin(specifier) || specifier.startsWith("node:")) return nativeRequire(specifier);
    return this.load(resolve(specifier, importer, how));
  }

  /** @param {string} file */
  load(file) {
    const known = this.#loaded.get(file);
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
    if (read(file).awaits) throw new TopLevelAwait(file);
    const module = this.#begin(file);
    try {
      this.#run(module, false);
    } catch (error) {
      this.#loaded.delete(file);
      throw error;
    }
    this.#finish(module);
    return module.exports;
  }

  /** @type {(specifier: string, importer: string) => Promise<unknown>} */
  async import(specifier, importer) {
    if (specifier.startsWith("data:")) return import(specifier);
    try {
      return this.#link(specifier, importer);
    } catch (error) {
      if (Object(error).code === "MODULE_NOT_FOUND") Object(error).code = "ERR_MODULE_NOT_FOUND";
      if (!(error instanceof TopLevelAwait)) throw error;
    }
    const file = resolve(specifier, importer, "import");
    if (!isOwn(file)) return import(pathToFileURL(file).href);
    const module = this.#begin(file);
    await this.#run(module, true);
    this.#finish(module);
    return module.exports;
  }

  /** @param {string} file */
  #followsNode(file) {
    return this.isNative && !isTypeScript(file);
  }

  /** @type {(specifier: string, importer: string, names?: string[]) => unknown} */
  #link(specifier, importer, names = []) {
    const exports = this.require(specifier, importer, "import");
    if (!this.#followsNode(importer)) {
      return namespace(exports, settings.loader.native === "always" ? "compiler" : "lenient");
    }
    const missing = this.#findMissing(specifier, importer, exports, names);
    if (missing) throw missingExport(importer, specifier, missing);
    if (specifier.endsWith(".json")) return { default: exports };
    return isSdk(specifier) ? exports : namespace(exports, "node");
  }

  /** @type {(specifier: string, importer: string, exports: any, names: string[]) => string | undefined} */
  #findMissing(specifier, importer, exports, names) {
    if (isSdk(specifier)) return names.find((name) => !hasExport(specifier, name));
    if (isModule(exports)) {
      if (!this.#open.has(exports)) return names.find((name) => !(name in exports));
      const unchecked = this.#unchecked.get(exports) ?? [];
      for (const name of names) unchecked.push([importer, specifier, name]);
      this.#unchecked.set(exports, unchecked);
      return undefined;
    }
    const named = names.filter((name) => name !== "default");
    if (named.length === 0) return undefined;
    if (isBuiltin(specifier)) {
      const missing = named.find((name) => !(name in exports));
      if (missing && isOldNode) reportMissingFeature(`\`${missing}\` from ${specifier}`);
      return missing;
    }
    const file = resolve(specifier, importer, "import");
    if (file.endsWith(".json")) return named[0];
    return isTypeScript(file) ? undefined : findUnseenExport(file, named);
  }

  /** @param {string} file */
  #begin(file) {
    const source = read(file);
    if (this.isNative && settings.loader.native === "entry" && source.needsCompiler) {
      throw new SyntaxError(`${shown(file)} has an enum or a parameter property, which Node cannot run`);
    }
    if (this.#followsNode(file) && source.isModule && declaredFormat(file) === "commonjs") {
      throw new SyntaxError(
        `${shown(file)} is an ES module, but its ending or its package.json says CommonJS`,
      );
    }
    if (this.#followsNode(file) && source.bareJson) {
      throw new TypeError(
        `${shown(file)} imports "${source.bareJson}" without \`with { type: "json" }\``,
      );
    }
    const module = {
      exports: {},
      id: file,
      filename: file,
      path: path.dirname(file),
      loaded: false,
    };
    if (source.isModule) {
      modules.add(Object.defineProperty(module.exports, "__esModule", { value: true }));
      this.#open.add(module.exports);
    }
    this.#loaded.set(file, module);
    return module;
  }

  /** @param {Loaded} module */
  #finish(module) {
    module.loaded = true;
    if (isTypeScript(module.filename)) return;
    this.#open.delete(module.exports);
    const missing = this.#unchecked.get(module.exports)?.find(([, , name]) => !(name in module.exports));
    if (missing) throw missingExport(...missing);
  }

  /** @type {(module: Loaded, isAsync: boolean) => unknown} */
  #run(module, isAsync) {
    const { exports, filename: file } = module;
    const isPure =
      this.#followsNode(file) && (read(file).isModule || declaredFormat(file) === "module");
    const importLater = async (/** @type {unknown} */ specifier) =>
      this.import(String(specifier), file);
    /** @type {(specifier: string, options?: { importedNames: string[] }) => unknown} */
    const importNow = (specifier, options) => this.#link(specifier, file, options?.importedNames);
    const scope = {
      __vite_ssr_exports__: exports,
      __vite_ssr_import__: isAsync ? importLater : importNow,
      __vite_ssr_dynamic_import__: importLater,
      __vite_ssr_exportAll__: (/** @type {unknown} */ source) => exportAll(exports, source),
      __vite_ssr_import_meta__: importMeta(file),
      __ctxcheck_exporter__: Object.defineProperty,
      babelHelpers,
      ...(!isPure && {
        exports,
        module,
        require: this.#requireFor(file),
        __filename: file,
        __dirname: module.path,
      }),
    };
    return compile(
      file,
      Object.keys(scope),
      isAsync,
    )(...Object.values(scope)).call(isPure ? undefined : exports);
  }

  /** @param {string} file */
  #requireFor(file) {
    return Object.assign(
      (/** @type {string} */ specifier) => this.require(specifier, file, "require"),
      {
        resolve: (/** @type {string} */ specifier) => locate(specifier, file, "require"),
        cache: nativeRequire.cache,
      },
    );
  }
}

/** @type {typeof resolve} */
function locate(specifier, importer, how) {
  if (isSdk(specifier)) return sdkModule(specifier) && specifier;
  if (isLinkedHost(specifier)) return hostFile();
  return isBuiltin(specifier) ? specifier : resolve(specifier, importer, how);
}

/** @param {string} filename */
function importMeta(filename) {
  const url = pathToFileURL(filename).href;
  return {
    url,
    filename,
    dirname: path.dirname(filename),
    resolve(/** @type {string} */ specifier) {
      if (specifier.startsWith(".")) return new URL(specifier, url).href;
      const found = locate(specifier, filename, "import");
      return path.isAbsolute(found) ? pathToFileURL(found).href : found;
    },
  };
}

/**
 * Makes the SDK and TypeScript files available to `createRequire` and to dependencies.
 * @param {() => Graph} graph
 */
export function hookIntoNode(graph) {
  mapStacks();
  const { _load: load, _resolveFilename: resolveFilename } = internals;
  /** @type {(specifier: string, parent?: { filename?: string }, ...rest: unknown[]) => unknown} */
  internals._load = (specifier, parent, ...rest) => {
    const importer = parent?.filename;
    if (isSdk(specifier)) {
      // The oldest host offers the SDK only to its own `require`, so the package must be installed.
      if (!settings.loader.strict && rewritten.has(importer ?? ""))
        resolveFilename.call(Module, specifier, parent);
      return sdkModule(specifier);
    }
    noticeNewerModule(specifier);
    const isOurs =
      importer &&
      rewritten.has(importer) &&
      !isBuiltin(specifier) &&
      !specifier.startsWith("node:");
    return isOurs
      ? graph().require(specifier, importer, "require")
      : load.call(Module, specifier, parent, ...rest);
  };
  /** @type {(specifier: string, ...rest: unknown[]) => string} */
  internals._resolveFilename = (specifier, ...rest) =>
    isSdk(specifier)
      ? sdkModule(specifier) && specifier
      : isLinkedHost(specifier)
        ? hostFile()
        : resolveFilename.call(Module, specifier, ...rest);
}
