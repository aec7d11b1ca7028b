// Sends the plugin's output over the protocol connection, so that it stays in order with answers.

import { Writable } from "node:stream";
import { format } from "node:util";

import { during } from "./host.mjs";
import { notify } from "./wire.mjs";

/** This is above the host's own limit, so truncation does not hide excessive output. */
const MAX_TEXT = 2 << 20;

/** @param {string} text */
export function log(text) {
  notify("log", { during: during(), text: text.slice(0, MAX_TEXT).toWellFormed() });
}

/** @param {string} [prefix] */
export function createLogger(prefix = "") {
  /** @type {(level: string) => (...parts: unknown[]) => void} */
  const at =
    (level) =>
    (...parts) =>
      log(`${level}: ${prefix}${format(...parts)}`);
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

export function captureOutput() {
  for (const [name, fd] of Object.entries({ stdout: 1, stderr: 2 })) {
    const stream = new Writable({
      write(chunk, _encoding, done) {
        log(chunk.toString("utf8", 0, MAX_TEXT));
        done();
      },
    });
    const value = Object.assign(stream, { fd, isTTY: false });
    Object.defineProperty(process, name, { value, configurable: true, enumerable: true });
  }
}
