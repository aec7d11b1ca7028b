// One session's view of the store: its own steps, after those that it inherited by a fork.

import { identify, textOf } from "./lib/messages.js";
import { stepsOf } from "./lib/window.js";

/** @import { Message } from "./lib/host.js" */
/** @import { Session } from "./lib/session.js" */
/** @import { Step } from "./lib/window.js" */

export class Store {
  #inherited;

  /**
   * @param {Session} session
   * @param {Step[]} inherited
   */
  constructor(session, inherited) {
    this.session = session;
    this.#inherited = inherited;
  }

  /** Every step since the last reset. */
  get steps() {
    return [...this.#inherited, ...this.session.steps.slice(this.session.view.thread)];
  }

  /**
   * The messages that the parent's store does not hold already.
   * @param {Message[]} messages
   */
  own(messages) {
    return without(stepsOf(messages), this.#inherited.flat()).flat();
  }

  /**
   * The steps that an assembly leaves out.
   * @param {Message[]} shown
   */
  hiddenBy(shown) {
    // The host merges the message of a failed turn into the next one.
    const questions = shown.filter((it) => it.role === "user").map((it) => textOf(it));
    const isMerged = (/** @type {Step} */ [head]) =>
      head.role === "user" && questions.some((text) => text.includes(textOf(head)));
    return without(this.steps, shown).filter((step) => !isMerged(step));
  }
}

/**
 * @param {Step[]} steps
 * @param {Message[]} messages
 */
function without(steps, messages) {
  const unwanted = new Set(messages.map(identify));
  return steps.filter(([head]) => !unwanted.has(identify(head)));
}
