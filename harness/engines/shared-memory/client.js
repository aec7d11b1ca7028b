// The plugin's side of the memory service.

import { identify, textOf } from "./lib/messages.js";

/** @import { Message, SessionParams, ToolContext } from "./lib/host.js" */
/** @import { Memory } from "./service/memory.js" */

/** A reply waits for these requests, so a service that hangs must not hang it. */
const TIMEOUT_MS = 5000;
const SECRET = /\b(?:sk-|ghp_|xox[bp]-)[\w-]{16,}/g;
const REMEMBERED_ROLES = ["user", "assistant", "toolResult"];

export class Client {
  #url;

  /** @param {string} url */
  constructor(url) {
    this.#url = url.replace(/\/$/, "");
  }

  /**
   * Throws unless the service has stored the messages.
   * @param {SessionParams} params
   * @param {Message[]} messages
   * @param {string} [key]
   * @returns {Promise<{ status: "committed" | "duplicate" }>}
   */
  add(params, messages, key) {
    const memories = messages
      .filter((message) => REMEMBERED_ROLES.includes(message.role))
      .map((message) => ({
        id: idOf(message),
        session: params.sessionId,
        role: message.role,
        text: redact(textOf(message, { reasoning: false })),
      }));
    return this.#post("/add", {
      key,
      agent: agentOf(params),
      memories: memories.filter(({ text }) => text),
    });
  }

  /**
   * The agent's memories that match the query and are not among the messages in sight.
   * @param {ToolContext} params
   * @param {string} query
   * @param {Message[]} inSight
   * @returns {Promise<Memory[]>}
   */
  async search(params, query, inSight) {
    const search = { agent: agentOf(params), query: redact(query), exclude: inSight.map(idOf) };
    return (await this.#post("/search", search)).memories;
  }

  /**
   * @param {string} route
   * @param {object} body
   * @returns {Promise<any>}
   */
  async #post(route, body) {
    const response = await fetch(this.#url + route, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const answer = await response.text();
    if (!response.ok) throw new Error(`${route} answered ${response.status}: ${answer}`);
    return JSON.parse(answer);
  }
}

/**
 * Parallel results may share a timestamp. The host rewrites the punctuation of call ids.
 * @param {Message} message
 */
export function idOf(message) {
  return identify(message) + String(message.toolCallId ?? "").replace(/[^a-z0-9]/gi, "");
}

/**
 * Agents never share memories. A key reads `agent:NAME:…`.
 * @param {ToolContext} params
 */
function agentOf({ sessionKey, sessionId }) {
  return /^agent:([^:]+):/.exec(String(sessionKey))?.[1] ?? `session:${sessionId}`;
}

/** @param {string} text */
function redact(text) {
  return text.replace(SECRET, "[redacted]");
}
