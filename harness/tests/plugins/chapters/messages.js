import { createHash } from "node:crypto";

/**
 * @typedef {{ type: string, text?: string, thinking?: string, name?: string, arguments?: unknown }} Block
 * @typedef {{ role: string, content?: string | Block[], summary?: string, output?: string,
 *   timestamp?: number, toolCallId?: string, toolName?: string }} Message
 */

const IMAGE_TOKENS = 1600;

/** A high estimate: digits, punctuation and other scripts cost more than English words. @param {string} text */
export function textTokens(text) {
  const dense = text.replace(/[A-Za-z ]+/g, "");
  const wide = dense.replace(/\p{ASCII}+/gu, "").length;
  return Math.ceil((text.length - dense.length) * 0.27 + (dense.length - wide) * 0.7 + wide * 1.3);
}

/** @param {Block} block */
function blockText(block) {
  if (block.type === "toolCall") return `[calls ${block.name} ${JSON.stringify(block.arguments ?? {})}]`;
  return block.type === "image" ? "[image]" : (block.text ?? "");
}

/** All that a message says, without reasoning. @param {Message} message */
export function textOf(message) {
  if (Array.isArray(message.content)) return message.content.map(blockText).filter(Boolean).join("\n");
  return message.content ?? message.summary ?? message.output ?? "";
}

/** @param {Message[]} messages */
export function tokensOf(messages) {
  let total = 0;
  for (const message of messages) {
    total += 8 + textTokens(textOf(message));
    for (const block of Array.isArray(message.content) ? message.content : []) {
      total += block.type === "image" ? IMAGE_TOKENS : textTokens(block.thinking ?? "");
    }
  }
  return total;
}

/** An id that survives the host's tidying of call ids and pruning of results. @param {Message} message */
export function idOf(message) {
  // The host gives a user's image in the history, and not in the commit.
  if (message.role === "user" && Array.isArray(message.content)) {
    message = { ...message, content: message.content.filter((block) => block.type !== "image") };
  }
  const body = message.role === "toolResult" ? message.toolCallId?.replace(/\|.*|[^a-z0-9]/gi, "").replace(/r\d+$/, "") : textOf(message);
  return createHash("sha256").update(`${message.role}\n${message.timestamp}\n${body}`).digest("hex").slice(0, 20);
}

/** Groups each message with the tool results that follow it. @param {Message[]} messages */
export function exchanges(messages) {
  /** @type {Message[][]} */
  const groups = [];
  for (const message of messages) {
    if (message.role === "toolResult") groups.at(-1)?.push(message);
    else groups.push([message]);
  }
  return groups;
}

/** The longest start of a text, roughly, that fits. @param {string} text @param {number} tokens */
export function head(text, tokens) {
  let part = text.slice(0, Math.max(0, Math.floor(tokens * 4)));
  while (part && textTokens(part) > tokens) part = part.slice(0, Math.floor(part.length * 0.9));
  return part.replace(/[\ud800-\udbff]$/, "");
}

/** Splits a text into parts that fit, at line ends or spaces where it can. @param {string} text @param {number} tokens */
export function split(text, tokens) {
  const parts = [];
  for (let rest = text; rest; ) {
    let part = head(rest, tokens);
    const gap = [part.lastIndexOf("\n"), part.lastIndexOf(" ")].find((at) => at > part.length / 2);
    if (part.length < rest.length && gap) part = part.slice(0, gap + 1);
    parts.push(part);
    rest = rest.slice(part.length);
  }
  return parts;
}
