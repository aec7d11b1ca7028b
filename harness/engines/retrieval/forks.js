// Lets a forked subagent read its parent's store, as it stood at the fork, in place of a copy.
//
// Each hook runs on an instance of its own, and a restart may come between them, so links are files.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

import { Journal } from "./lib/journal.js";

/** @import { Sessions } from "./lib/session.js" */
/** @typedef {{ sessionId: string, from: number, to: number }} Link */

export class Forks {
  #folder;
  #sessions;

  /**
   * @param {() => string} folder
   * @param {Sessions} sessions
   */
  constructor(folder, sessions) {
    this.#folder = folder;
    this.#sessions = sessions;
  }

  /**
   * @param {string} childKey
   * @param {string} sessionId The parent's.
   */
  link(childKey, sessionId) {
    const { view, steps } = this.#sessions.open({ sessionId });
    this.#journal(childKey).append({ sessionId, from: view.thread, to: steps.length });
  }

  /** @param {string} childKey */
  unlink(childKey) {
    fs.rmSync(this.#file(childKey), { force: true });
  }

  /**
   * The parent's steps, or none if the session is no fork.
   * @param {{ sessionKey?: string }} params
   */
  inherited({ sessionKey }) {
    const link = typeof sessionKey === "string" && this.#journal(sessionKey).readNew().at(-1);
    return link ? this.#sessions.open(link).steps.slice(link.from, link.to) : [];
  }

  /**
   * @param {string} childKey
   * @returns {Journal<Link>}
   */
  #journal(childKey) {
    return new Journal(this.#file(childKey));
  }

  /** @param {string} childKey */
  #file(childKey) {
    return path.join(
      this.#folder(),
      `${createHash("sha256").update(childKey).digest("hex")}.jsonl`,
    );
  }
}
