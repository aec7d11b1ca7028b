// The memory service: `node service/server.js PORT FOLDER`.
// It has no authentication, and so listens on loopback only.

import http from "node:http";
import path from "node:path";
import { json } from "node:stream/consumers";

import { Memories } from "./memory.js";

/** @import { Addition, Search } from "./memory.js" */

const [port, folder] = process.argv.slice(2);
if (!folder) {
  console.error("usage: node service/server.js PORT FOLDER");
  process.exit(2);
}
const memories = new Memories(path.join(folder, "memories.jsonl"));

/** @param {http.IncomingMessage} request */
async function route(request) {
  switch (`${request.method} ${request.url}`) {
    case "GET /health":
      return {};
    case "POST /add":
      return memories.add(/** @type {Addition} */ (await json(request)));
    case "POST /search":
      return memories.search(/** @type {Search} */ (await json(request)));
    default:
      return undefined;
  }
}

const server = http.createServer(async (request, response) => {
  const send = (/** @type {number} */ status, /** @type {object} */ body) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  try {
    const answer = await route(request);
    send(answer ? 200 : 404, answer ?? { error: "no such route" });
  } catch (error) {
    const isCallersFault = error instanceof TypeError || error instanceof SyntaxError;
    send(isCallersFault ? 400 : 500, { error: String(error) });
  }
});
// Only the client closes an idle connection. If the server did, it could cut off a request that is
// on its way.
server.keepAliveTimeout = 0;
server.listen(Number(port), "127.0.0.1");
