// Watches the plugin's HTTP requests. A request to one of ctxcheck's own backends names the call
// that caused it. For any other address, the status of the answer is reported.

import { AsyncResource } from "node:async_hooks";
import { subscribe } from "node:diagnostics_channel";
import { createRequire } from "node:module";

const CALL_HEADER = "x-ctxcheck-call";

/**
 * @typedef {object} Watcher
 * @property {(host: string, port: number) => boolean} isOurs whether ctxcheck serves an address
 * @property {() => string | undefined} call returns the running call's id or `none`, if known
 * @property {(host: string, port: number, status: number) => void} responded
 */

/** @param {Watcher} watcher */
export function watchHttp({ isOurs, call, responded }) {
  /** @type {WeakMap<object, (status: number) => void>} */
  const awaited = new WeakMap();

  /** @type {(request: object, host: string, port: number, setHeader: (id: string) => void) => void} */
  function begin(request, host, port, setHeader) {
    if (!isOurs(host, port)) {
      // A pooled socket delivers the answer in the context of the call that opened it.
      const tell = (/** @type {number} */ status) => responded(host, port, status);
      awaited.set(request, AsyncResource.bind(tell));
      return;
    }
    const id = call();
    if (id) setHeader(id);
  }

  /** @param {any} message */
  const finish = ({ request, response }) => awaited.get(request)?.(response.statusCode);
  subscribe("undici:request:headers", finish);
  subscribe("http.client.response.finish", finish);

  subscribe("undici:request:create", (/** @type {any} */ { request }) => {
    if (!URL.canParse(request.origin)) return;
    const { hostname, port, protocol } = new URL(request.origin);
    const number = Number(port) || (protocol === "https:" ? 443 : 80);
    begin(request, hostname, number, (id) => request.addHeader(CALL_HEADER, id));
  });

  // An `import` would read every export of the module, and so load the whole of `fetch`.
  const { prototype } = createRequire(import.meta.url)("node:http").Agent;
  const { addRequest } = prototype;
  /** @type {(this: unknown, request: import("node:http").ClientRequest, ...rest: any[]) => void} */
  prototype.addRequest = function (request, ...rest) {
    const setHeader = (/** @type {string} */ id) =>
      request.headersSent || request.setHeader(CALL_HEADER, id);
    begin(request, request.host, Number(rest[0]?.port), setHeader);
    addRequest.call(this, request, ...rest);
  };
}
