// Tracks the servers that the plugin opens. The plugin may connect to them.

import net from "node:net";

/** @type {Map<net.Server, string | undefined>} */
const servers = new Map();
/** The plugin's `Math.random` is seeded, and a socket's name must differ from run to run. */
const { random } = Math;

export function watchServers() {
  const { listen } = net.Server.prototype;
  /** @type {(this: net.Server, ...args: any[]) => net.Server} */
  net.Server.prototype.listen = function (...args) {
    servers.set(
      this.once("close", () => servers.delete(this)),
      undefined,
    );
    return Reflect.apply(listen, this, args);
  };
}

/** @param {(address: any) => boolean} isAt */
export function findServer(isAt) {
  return [...servers.keys()].find((server) => server.address() && isAt(server.address()));
}

/**
 * Returns the name of a Unix socket that forwards to a TCP server. The kernel's list of allowed
 * ports is fixed before the plugin starts, so it refuses a connection to the server's own port.
 * @param {net.Server} server
 */
export function routeTo(server) {
  const known = servers.get(server);
  if (known) return known;
  const name = `\0ctxcheck-${process.pid}-${random()}`;
  const route = net.createServer({ allowHalfOpen: Object(server).allowHalfOpen }, (socket) => {
    Object.defineProperty(socket, "remoteAddress", { value: "127.0.0.1" });
    server.emit("connection", socket);
  });
  route.listen(name).unref();
  server.once("close", () => route.close());
  servers.set(server, name);
  return name;
}
