// Lets the plugin reach only the allowed addresses, and reports the outcome of each attempt.

import { AsyncResource } from "node:async_hooks";
import dgram from "node:dgram";
import dns from "node:dns";
import { existsSync, realpathSync } from "node:fs";
import net from "node:net";
import path from "node:path";

import { watchHttp } from "./http.mjs";
import { hasServer, watchServers } from "./own-servers.mjs";

/**
 * @typedef {object} Network
 * @property {string[]} allow what the plugin may reach, as `network.allow` would list it
 * @property {string[]} ours where the scripted model and the declared services listen
 * @property {string} scratch the folder whose sockets belong to the plugin or to a service
 */

const LOOPBACK = ["localhost", "127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::"];

/** @type {Network} */
let network;
/** @type {(incident: { kind: string, address: string, status?: number }) => void} */
let report;
/**
 * Each open socket, and how many bytes it had transferred at the last check.
 * @type {Map<net.Socket, number>}
 */
const sockets = new Map();
/** @type {Set<string>} */
const unreachable = new Set();

/**
 * Normalises a host name, so that different spellings of one host are equal.
 * @param {string} host
 */
function plain(host) {
  const name = host.toLowerCase().replace(/^\[|\]$|\.$/g, "");
  return LOOPBACK.includes(name) ? "127.0.0.1" : name;
}

/** @type {(host: string, port: number) => string} */
const addressOf = (host, port) => `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;

/** @type {(host: string, port: number) => boolean} */
const isOurs = (host, port) => network.ours.includes(`${plain(host)}:${port}`);

/** @type {(host: string, port?: number) => boolean} Without `port`, any port matches. */
function mayReach(host, port) {
  return [...network.allow, ...network.ours].some((entry) => {
    const [, name = entry, only] = (!net.isIPv6(entry) && /^(.*):(\d+)$/.exec(entry)) || [];
    return (
      entry === "*" || (plain(name) === plain(host) && (!only || !port || Number(only) === port))
    );
  });
}

/** @type {(address: string) => Error} */
function refuse(address) {
  report({ kind: "blocked", address });
  const message = `connect ECONNREFUSED ${address}: ctxcheck blocked it, as network.allow does not list it`;
  return Object.assign(new Error(message), { code: "ECONNREFUSED", syscall: "connect" });
}

/**
 * Returns a Unix socket's absolute path, or `@name` if it has no file.
 * @param {string} socket
 */
const nameOf = (socket) => (/^[\0@]/.test(socket) ? `@${socket.slice(1)}` : path.resolve(socket));

/** @param {string} name */
const withoutLinks = (name) => (existsSync(name) ? realpathSync(name) : name);

/** @param {string} name */
function mayReachSocket(name) {
  const real = withoutLinks(name);
  const isIt = (/** @type {unknown} */ other) =>
    typeof other === "string" && withoutLinks(nameOf(other)) === real;
  const isListed = network.allow.some((entry) => entry === "*" || isIt(entry));
  return isListed || real.startsWith(network.scratch + path.sep) || hasServer(isIt);
}

/**
 * Returns the destination of a `connect` call, for any form of its arguments.
 * @param {any[]} args
 */
function destination(args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  const isPath = typeof first === "string" && Number.isNaN(Number(first));
  const options =
    typeof first === "object" ? first : isPath ? { path: first } : { port: first, host: second };
  if (options?.path) {
    const address = nameOf(options.path);
    return { address, isAllowed: mayReachSocket(address) };
  }
  const host = (typeof options?.host === "string" && options.host) || "localhost";
  const port = Number(options?.port);
  const isOwn = plain(host) === "127.0.0.1" && hasServer((address) => address.port === port);
  return {
    address: addressOf(host, port),
    isOurs: isOurs(host, port),
    isAllowed: isOwn || mayReach(host, port),
  };
}

function guardSockets() {
  const { connect } = net.Socket.prototype;
  /** @type {(this: net.Socket, ...args: any[]) => net.Socket} */
  net.Socket.prototype.connect = function (...args) {
    const { address, isAllowed, isOurs } = destination(args);
    if (!isAllowed) {
      // As with a real refusal, writes wait and the error arrives later in the event loop.
      Object.assign(this, { connecting: true });
      const error = refuse(address);
      setImmediate(() => this.destroy(error));
      return this;
    }
    let hasConnected = false;
    sockets.set(this, -1);
    const tell = AsyncResource.bind((/** @type {string} */ kind) => report({ kind, address }));
    this.once("connect", () => {
      hasConnected = true;
      if (unreachable.delete(address)) tell("reconnected");
    });
    this.once("close", () => {
      sockets.delete(this);
      const { syscall, errors } = Object(this.errored);
      // A service's proxy reports its own failures.
      if (hasConnected || isOurs || !(syscall || errors)) return;
      unreachable.add(address);
      tell("unreachable");
    });
    return Reflect.apply(connect, this, args);
  };
}

function guardDatagrams() {
  for (const name of /** @type {const} */ (["send", "connect"])) {
    const original = dgram.Socket.prototype[name];
    /** @type {(this: dgram.Socket, ...args: any[]) => void} */
    dgram.Socket.prototype[name] = function (...args) {
      const rest = name === "connect" ? args : args.slice(typeof args[2] === "number" ? 3 : 1);
      const port = typeof rest[0] === "function" ? NaN : Number(rest[0]);
      const host = typeof rest[1] === "string" ? rest[1] : "localhost";
      if (!port || mayReach(host, port)) return Reflect.apply(original, this, args);
      const error = refuse(`${host}:${port}`);
      if (typeof args.at(-1) === "function") process.nextTick(args.at(-1), error);
    };
  }
}

/** Guards DNS lookups, since they are network traffic too. */
function guardNames() {
  /** @type {any[]} */
  const owners = [dns, dns.Resolver.prototype, dns.promises, dns.promises.Resolver.prototype];
  for (const owner of owners) {
    for (const name of Object.getOwnPropertyNames(owner)) {
      const original = /^(lookup|resolve|reverse)/.test(name) && owner[name];
      if (!original) continue;
      /** @type {(this: unknown, ...args: any[]) => unknown} */
      const guarded = function (...args) {
        const host = String(args[0]);
        const isLocal =
          name === "lookup" && (!args[0] || net.isIP(host) || plain(host) === "127.0.0.1");
        if (isLocal || mayReach(host)) return Reflect.apply(original, this, args);
        const error = Object.assign(refuse(host), { code: "ENOTFOUND" });
        return typeof args.at(-1) === "function"
          ? process.nextTick(args.at(-1), error)
          : Promise.reject(error);
      };
      // The original's symbols tell `promisify` the shape of its result.
      owner[name] = Object.setPrototypeOf(guarded, original);
    }
  }
}

/**
 * @param {Network} settings
 * @param {typeof report} tell
 * @param {() => string | undefined} call the id of the running call, if that can be known
 */
export function guardNetwork(settings, tell, call = () => undefined) {
  network = settings;
  report = tell;
  watchHttp({
    isOurs,
    call,
    responded: (host, port, status) =>
      report({ kind: "responded", address: addressOf(host, port), status }),
  });
  watchServers();
  guardSockets();
  guardDatagrams();
  guardNames();
}

/** Says whether any socket has transferred data since the last check. */
export function hasTraffic() {
  let hasMoved = false;
  for (const [socket, before] of sockets) {
    const now = socket.bytesRead + socket.bytesWritten || 0;
    hasMoved ||= now !== before;
    sockets.set(socket, now);
  }
  return hasMoved;
}
