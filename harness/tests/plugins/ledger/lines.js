import { createHash } from "node:crypto";

/**
 * @typedef {{ role: string, content?: string | any[], summary?: string, output?: string, timestamp?: number,
 *   toolCallId?: string, toolName?: string, isError?: boolean }} Message
 * @typedef {{ mark: string, role: string, text: string, cost: number }} Line
 *   A message as the summariser reads it, with a mark by which to find it in the host's history.
 */

const IMAGE_COST = 1600;

/** Tokens, estimated on the high side. @param {string} text */
export function cost(text) {
  let total = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    total += code > 127 ? 1.3 : code === 32 || (code >= 97 && code <= 122) ? 0.26 : 0.7;
  }
  return Math.ceil(total);
}

/** @param {Line[]} lines */
export const totalCost = (lines) => lines.reduce((sum, line) => sum + line.cost, 0);

/** @param {Message} message @returns {Line} */
export function toLine(message) {
  const { role, content, timestamp } = message;
  const blocks = Array.isArray(content) ? content : [{ type: "text", text: content ?? message.summary ?? message.output ?? "" }];
  const parts = [];
  let unread = 8;
  for (const block of blocks) {
    if (block.type === "text") parts.push(block.text);
    else if (block.type === "toolCall") parts.push(`(uses ${block.name} with ${JSON.stringify(block.arguments)})`);
    else unread += block.type === "image" ? IMAGE_COST : cost(block.thinking ?? "");
  }
  const body = parts.join("\n");
  const speaker = role === "toolResult" ? `${message.toolName} ${message.isError ? "failed" : "answered"}` : role;
  // The host strips punctuation from call ids and may prune a result's text.
  const identity = role === "toolResult" ? message.toolCallId?.replace(/[\W_]/g, "") : body;
  const mark = createHash("sha256").update(JSON.stringify([role, timestamp, identity])).digest("base64url");
  return { mark, role, text: `${speaker}: ${body}`, cost: unread + cost(body) };
}

/**
 * Where the newest lines that fit `room` begin. That is never between a call and its result.
 * @param {Line[]} lines @param {number} room
 */
export function tailStart(lines, room) {
  let start = 0;
  for (let size = totalCost(lines); start < lines.length && size > room; start++) size -= lines[start].cost;
  while (lines[start]?.role === "toolResult") start++;
  return start;
}

/** Cuts a text into pages of at most `room` tokens, between words where it can. @param {string} text @param {number} room */
export function pages(text, room) {
  const result = [""];
  let used = 0;
  for (const [word] of text.matchAll(/[^\n]{1,300}(?:\s|$)|[^]{1,300}/gu)) {
    const size = cost(word);
    if (used + size > room) {
      result.push("");
      used = 0;
    }
    result[result.length - 1] += word;
    used += size;
  }
  return result;
}
