// Injects faults into SQL statements, and gives SQLite's date functions the virtual time. It covers
// `node:sqlite` and better-sqlite3.

import { currentTime } from "./clock.mjs";
import { armedKind, beforeWrite, yieldToOtherProcess } from "./faults.mjs";
import { block, mayMeetLock, meetsLock } from "./locks.mjs";

/**
 * @typedef {object} Connection
 * @property {() => boolean | undefined} isInTransaction an older Node cannot tell
 * @property {(name: string) => any} pragma returns the first row
 */
/** @typedef {(database: object | undefined, sql: string) => void} FaultInjector */
/** @typedef {(database: object, args: unknown[]) => void} Retimer */

const WRITE =
  /(?:^|[;)])\s*(?:--.*\s*)*((?:insert|replace|update|delete|create|alter|drop|commit|end|release)\b[^(;]{0,40})/i;
const STATEMENT_METHODS = ["run", "get", "all", "iterate"];
const TAKES_LOCK = /^\s*(begin\s+(?:immediate|exclusive))/i;
const ENDS_TRANSACTION = /^(commit|end|release)/i;
/** `pragma trusted_schema` at the start of a statement, with the value that it sets, if any. */
const TRUST =
  /(?<=(?:^|;)(?:\s|--.*\n|\/\*[^]*?\*\/)*)pragma\s+(?:\w+\.)?["'`]?trusted_schema\b["'`]?(?:\s*[=(]\s*["']?(\w+)["']?\s*\)?)?/gi;
/**
 * For each date function: its name, the function that computes it, and its time argument's index.
 */
const DATE_FUNCTIONS = /** @type {const} */ ([
  ["date", "date", 0],
  ["time", "time", 0],
  ["datetime", "datetime", 0],
  ["julianday", "julianday", 0],
  ["unixepoch", "unixepoch", 0],
  ["strftime", "strftime", 1],
  ["current_date", "date", 0],
  ["current_time", "time", 0],
  ["current_timestamp", "datetime", 0],
]);

/** Older releases of Node have no SQLite. @type {any} */
export const sqlite = process.getBuiltinModule?.("node:sqlite");
const { prepare } = sqlite?.DatabaseSync.prototype ?? {};
const { get } = sqlite?.StatementSync.prototype ?? {};

/** @type {WeakSet<object>} */
const retimed = new WeakSet();
/** The connections that have turned `trusted_schema` off. @type {WeakSet<object>} */
const distrustful = new WeakSet();
/** The database of each prepared statement. @type {WeakMap<object, object>} */
const databases = new WeakMap();
/** @type {Map<string, any>} */
const evaluators = new Map();
/** @type {unknown} */
let calculator;

/**
 * Calls SQLite's own function, with the virtual time in place of `now`.
 * @type {(name: string, position: number, args: unknown[]) => unknown}
 */
function evaluate(name, position, args) {
  if (args.length === position || String(args[position]).toLowerCase() === "now") {
    args[position] = new Date(currentTime()).toISOString();
  }
  const sql = `select ${name}(${args.map(() => "?")}) as value`;
  if (!evaluators.has(sql)) {
    calculator ??= new sqlite.DatabaseSync(":memory:");
    evaluators.set(sql, prepare.call(calculator, sql));
    evaluators.get(sql).setReadBigInts(true);
  }
  return get.apply(evaluators.get(sql), args).value;
}

/**
 * Keeps `trusted_schema` on, while the plugin reads back what it set. With it off, SQLite refuses
 * our date functions in a default, a trigger or a view, where it accepts its own.
 * @type {(database: object, sql: string) => string}
 */
function keepSchemaTrusted(database, sql) {
  if (!/trusted_schema/i.test(sql)) return sql;
  return sql.replace(TRUST, (_, value) => {
    if (!value) return `select ${Number(!distrustful.has(database))} as trusted_schema`;
    if (/^(on|yes|true|0*[1-9]\d*)$/i.test(value)) distrustful.delete(database);
    else distrustful.add(database);
    return "pragma trusted_schema = on";
  });
}

/**
 * Says whether a statement fails because another process holds the write lock. SQLite first waits
 * for the connection's `busy_timeout`, in the calling thread.
 * @type {(sql: string, connection: Connection) => boolean}
 */
function isBusy(sql, connection) {
  const name = (TAKES_LOCK.exec(sql) ?? WRITE.exec(sql))?.[1].replace(/\s+/g, " ").trim();
  // A transaction may hold the lock already, and no other process sees a database in memory.
  if (!name || ENDS_TRANSACTION.test(name) || connection.isInTransaction() !== false) return false;
  let timeout;
  try {
    if (!connection.pragma("database_list").file) return false;
    ({ timeout } = connection.pragma("busy_timeout"));
  } catch {
    // The plugin's authorizer forbids pragmas. That error must not become the statement's.
    return false;
  }
  return meetsLock(name) && block(Number(timeout));
}

/** @type {(sql: string, connection: Connection | undefined, fullDisk: () => Error) => void} */
function beforeStatement(sql, connection, fullDisk) {
  const name = WRITE.exec(sql)?.[1].replace(/\s+/g, " ").trim();
  if (!name) return yieldToOtherProcess();
  // SQLite may or may not roll back when a commit finds the disk full, so that is not simulated.
  const error = beforeWrite(
    ENDS_TRANSACTION.test(name) ? { name } : { name, fullDisk, isProvisional: connection?.isInTransaction() },
  );
  if (error) throw error;
}

/** @type {(owner: any, name: string, before: (self: any, args: any[]) => void) => void} */
function watch(owner, name, before) {
  const original = owner[name];
  if (!original) return;
  /** @type {(this: unknown, ...args: any[]) => unknown} */
  const value = function (...args) {
    before(this, args);
    return original.apply(this, args);
  };
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

/**
 * @param {object} library
 * @param {any} library.Database
 * @param {any} library.Statement
 * @param {(statement: any) => string} library.sourceOf
 * @param {(database: any, name: string, body: Function) => void} library.define
 * @param {(database: any) => Connection} library.connect
 * @param {object} library.fullDisk the fields of its error for a full disk
 * @param {object} library.busy the fields of its error for a locked database
 */
function watchLibrary({ Database, Statement, sourceOf, define, connect, fullDisk, busy }) {
  const error = () => Object.assign(new Error("database or disk is full"), fullDisk);
  /** @type {FaultInjector} */
  function injectFault(database, sql) {
    if (database && mayMeetLock() && isBusy(sql, connect(database))) {
      throw Object.assign(new Error("database is locked"), busy);
    }
    if (armedKind()) beforeStatement(sql, database && connect(database), error);
  }
  /** @type {Retimer} */
  function retime(database, args) {
    if (!sqlite) return;
    if (typeof args[0] === "string") args[0] = keepSchemaTrusted(database, args[0]);
    if (retimed.has(database)) return;
    for (const [name, builtIn, position] of DATE_FUNCTIONS) {
      define(database, name, (/** @type {unknown[]} */ ...args) => evaluate(builtIn, position, args));
    }
    retimed.add(database);
  }
  watch(Database.prototype, "prepare", retime);
  const { prepare } = Database.prototype;
  /** @type {(this: object, ...args: unknown[]) => object} */
  Database.prototype.prepare = function (...args) {
    const statement = prepare.apply(this, args);
    databases.set(statement, this);
    return statement;
  };
  watch(Database.prototype, "exec", (database, args) => {
    retime(database, args);
    injectFault(database, String(args[0]));
  });
  for (const name of STATEMENT_METHODS) {
    watch(Statement.prototype, name, (statement) => {
      if (armedKind() || mayMeetLock()) injectFault(databases.get(statement), sourceOf(statement));
    });
  }
  return { injectFault, retime };
}

/**
 * A tag store prepares and runs its statements in native code, past the methods that are watched.
 * @type {(injectFault: FaultInjector, retime: Retimer) => void}
 */
function watchTagStores(injectFault, retime) {
  const { createTagStore } = sqlite.DatabaseSync.prototype;
  if (!createTagStore) return;
  /** @type {(this: object, ...args: unknown[]) => object} */
  sqlite.DatabaseSync.prototype.createTagStore = function (...args) {
    retime(this, []);
    const store = createTagStore.apply(this, args);
    for (const name of STATEMENT_METHODS) {
      watch(store, name, (_, [parts]) => injectFault(this, Array.from(parts ?? []).join("?")));
    }
    return store;
  };
}

export function watchSqlite() {
  if (sqlite) {
    const options = { varargs: true, deterministic: true, useBigIntArguments: true };
    const { injectFault, retime } = watchLibrary({
      Database: sqlite.DatabaseSync,
      Statement: sqlite.StatementSync,
      sourceOf: (statement) => statement.sourceSQL,
      define: (database, name, body) => database.function?.(name, options, body),
      connect: (database) => ({
        isInTransaction: () => database.isTransaction,
        pragma: (name) => get.call(prepare.call(database, `pragma ${name}`)),
      }),
      fullDisk: { code: "ERR_SQLITE_ERROR", errcode: 13, errstr: "database or disk is full" },
      busy: { code: "ERR_SQLITE_ERROR", errcode: 5, errstr: "database is locked" },
    });
    watchTagStores(injectFault, retime);
  }
  const { dlopen } = process;
  process.dlopen = (/** @type {any} */ addon, file, ...flags) => {
    dlopen.call(process, addon, file, ...flags);
    const { Database, Statement, StatementIterator } = addon.exports;
    if (!Database || !Statement || !StatementIterator) return;
    watchLibrary({
      Database,
      Statement,
      sourceOf: (statement) => statement.source,
      // Any number of arguments, safe integers, deterministic, not only in direct SQL.
      define: (database, name, body) => database.function(body, name, -1, 1, true, false),
      connect: (database) => ({
        isInTransaction: () => database.inTransaction,
        pragma: (name) => database.prepare(`pragma ${name}`, {}, true, false).get(),
      }),
      fullDisk: { name: "SqliteError", code: "SQLITE_FULL" },
      busy: { name: "SqliteError", code: "SQLITE_BUSY" },
    });
  };
}
