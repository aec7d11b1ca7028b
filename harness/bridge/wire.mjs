// Line-delimited JSON-RPC. Requests come in on one descriptor and everything goes out on another.
// Writes block, so everything sent before a hang or an exit has arrived.

import { readSync, writeSync } from "node:fs";
import { Socket } from "node:net";

const INCOMING = 3;
const OUTGOING = 4;
const MODULES = 5;
const NEWLINE = 10;
const CHUNK = 1 << 16;

/**
 * @typedef {{ id?: number, method?: string, params?: any, result?: any, error?: { message: string
 *   } }} Frame
 */

// A plugin may replace these functions, and that must not affect the protocol.
const { parse, stringify } = JSON;
const write = writeSync;
const read = readSync;

let lastId = 0;
/** @type {Map<number | undefined, (frame: Frame) => void>} */
const awaited = new Map();

/** @param {object} frame */
export function send(frame) {
  const line = `${stringify({ jsonrpc: "2.0", ...frame })}\n`;
  let sent = write(OUTGOING, line);
  if (sent === Buffer.byteLength(line)) return;
  for (const bytes = Buffer.from(line); sent < bytes.length;) sent += write(OUTGOING, bytes, sent);
}

/** @type {(method: string, params: object) => void} */
export function notify(method, params) {
  send({ method, params });
}

/** @type {(method: string, params: object) => Promise<any>} */
export async function ask(method, params) {
  const id = ++lastId;
  /** @type {Promise<Frame>} */
  const answer = new Promise((resolve) => awaited.set(id, resolve));
  send({ id, method, params });
  const { result, error } = await answer;
  if (error) throw new Error(error.message);
  return result;
}

/**
 * Sends a request and blocks until it is answered, for callers such as the module loader that
 * cannot wait for the event loop. The answer arrives on a separate descriptor.
 * @type {(method: string, params: object) => any}
 */
export function askNow(method, params) {
  send({ id: ++lastId, method, params });
  const chunks = [];
  do {
    const chunk = Buffer.allocUnsafe(CHUNK);
    const length = read(MODULES, chunk);
    if (length === 0) process.exit();
    chunks.push(chunk.subarray(0, length));
  } while (chunks.at(-1)?.at(-1) !== NEWLINE);
  return parse(Buffer.concat(chunks).toString()).result;
}

/**
 * @param {(frame: Frame) => void} serve
 * @param {() => void} beforeReading lets the caller separate the plugin's time from reading time
 */
export function listen(serve, beforeReading) {
  /** @type {Buffer[]} */
  let partial = [];
  /** @param {Frame} frame */
  const receive = (frame) => {
    if (frame.method) return serve(frame);
    awaited.get(frame.id)?.(frame);
    awaited.delete(frame.id);
  };
  const buffer = Buffer.allocUnsafe(CHUNK);
  /** @param {number} length */
  const callback = (length) => {
    beforeReading();
    const chunk = buffer.subarray(0, length);
    let start = 0;
    for (let end; start < length && (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      const line =
        partial.length > 0
          ? Buffer.concat([...partial, chunk.subarray(start, end)]).toString()
          : chunk.toString("utf8", start, end);
      partial = [];
      receive(parse(line));
    }
    if (start < length) partial.push(Buffer.from(chunk.subarray(start)));
    return true;
  };
  // Reading into our own buffer avoids the overhead of a stream for each request.
  const options = { fd: INCOMING, readable: true, writable: false, onread: { buffer, callback } };
  new Socket(options).on("close", () => process.exit()).resume();
}
