#!/usr/bin/env node
// Starts the ctxcheck program, and ends as it does.

import { spawn } from "node:child_process";
import { constants } from "node:os";

import { findBinary } from "./binary.js";

const SET_UP_ERROR = 2;
const SIGNAL_EXIT_BASE = 128;

/** @param {unknown} error */
function fail(error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exitCode = SET_UP_ERROR;
}

try {
  const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
  // The program reports what it has found when it is interrupted, so the launcher waits for it.
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, () => child.kill(signal));
  }
  child.on("error", fail);
  child.on("exit", (code, signal) => {
    process.exitCode = code ?? SIGNAL_EXIT_BASE + constants.signals[signal ?? "SIGKILL"];
  });
} catch (error) {
  fail(error);
}
