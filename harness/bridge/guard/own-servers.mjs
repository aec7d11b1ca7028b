// Tracks the servers that the plugin opens. The plugin may connect to them.

import net from "node:net";

/** @type {Set<net.Server>} */
const servers = new Set();

export function watchServers() {
  const { listen } = net.Server.prototype;
  /** @type {(this: net.Server, ...args: any[]) => net.Server} */
  net.Server.prototype.listen = function (...args) {
    servers.add(this.once("close", () => servers.delete(this)));
    return Reflect.apply(listen, this, args);
  };
}

/** @param {(address: any) => boolean} isAt */
export function hasServer(isAt) {
  return [...servers].some((server) => server.address() && isAt(server.address()));
}
