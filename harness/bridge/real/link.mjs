// The recorder's connection to ctxcheck: JSON lines out on descriptor 3, and in on descriptor 4.

import { AsyncLocalStorage } from "node:async_hooks";
import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { createInterface } from "node:readline";

/**
 * Set while the plugin's code runs, and unset while the host handles a call from the plugin.
 * @type {AsyncLocalStorage<{ call?: number } | undefined>}
 */
export const inPlugin = new AsyncLocalStorage();

/**
 * Writes at once, so that nothing is lost if the process then blocks or ends.
 * @param {string} kind
 * @param {object} fields
 */
export function report(kind, fields) {
  writeFileSync(3, `${JSON.stringify({ kind, ...fields })}\n`);
}

/** @param {Record<string, (params: any) => unknown>} commands */
export function serveCommands(commands) {
  const input = new Socket({ fd: 4, writable: false }).unref();
  createInterface({ input }).on("line", async (line) => {
    const { id, command, params } = JSON.parse(line);
    report("done", { id, result: await commands[command](params) });
  });
}
