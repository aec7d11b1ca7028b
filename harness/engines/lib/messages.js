// Reads, measures and cuts messages. Nothing here edits one: they belong to the host.

/** @import { Block, Message } from "./host.js" */

const IMAGE_TOKENS = 2000;
const FRAMING_TOKENS = 4;
const ELLIPSIS = "\n[…]\n";
const OTHERS_RECALL = /^<(relevant-memories|active_memory_plugin)>[^]*?<\/\1>\s*/;
const RARE_CJK =
  /[\u1100-\u11ff\u2e80-\u2fff\u31a0-\u4dff\u9fa6-\ua4ff\uf900-\ufaff\u{20000}-\u{3ffff}]/gu;

/**
 * The messages of a call, which is refused if it has no list of them.
 * @param {{ messages: Message[] }} params
 */
export function messagesOf({ messages }) {
  if (!Array.isArray(messages)) throw new TypeError("`messages` must be an array");
  return messages.filter((message) => typeof message?.role === "string");
}

/**
 * The budget of a call, or `otherwise` if it names none.
 * @param {{ tokenBudget?: number } | undefined} params
 */
export function budgetOf(params, otherwise = Infinity) {
  const budget = params?.tokenBudget;
  return typeof budget === "number" && budget > 0 ? budget : otherwise;
}

/**
 * Tells a message from every other of its session. The text will not do: users repeat themselves,
 * and the host redacts, prunes and decorates its copies.
 * @param {Message} message
 */
export function identify(message) {
  return `${message.role}@${JSON.stringify(message.timestamp ?? textOf(message))}`;
}

/**
 * @param {Message} message
 * @returns {Block[]}
 */
export function blocksOf({ content }) {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return Array.isArray(content) ? content.filter((block) => typeof block?.type === "string") : [];
}

/**
 * Everything that a model would read of a message.
 * @param {Message} message
 */
export function textOf(message, { reasoning = true } = {}) {
  if (message.excludeFromContext) return "";
  const parts = [message.summary, message.command, message.output];
  for (const block of blocksOf(message)) {
    if (reasoning) parts.push(block.thinking);
    parts.push(block.text);
    if (block.type === "toolCall") parts.push(block.name, JSON.stringify(block.arguments));
  }
  return parts.filter((part) => typeof part === "string" && part !== "").join("\n");
}

/**
 * A message as it is quoted to a model, without the recall that old releases stored in a user's.
 * @param {Message} message
 */
export function quote(message) {
  return `${message.role}: ${textOf(message, { reasoning: false }).replace(OTHERS_RECALL, "")}`;
}

/**
 * An estimate that errs high. Four characters make a token only in ASCII.
 * @param {string} text
 */
export function tokensIn(text) {
  const extraBytes = Buffer.byteLength(text) - text.length;
  const rare = extraBytes > 0 ? (text.match(RARE_CJK)?.length ?? 0) : 0;
  return Math.ceil(text.length / 4 + extraBytes / 2 + rare * 2.5);
}

/** A turn asks for each size several times. @type {WeakMap<Message, number>} */
const sizes = new WeakMap();

/** @param {Message} message */
function measure(message) {
  const images = blocksOf(message).filter((block) => block.type === "image").length;
  const size = FRAMING_TOKENS + tokensIn(textOf(message)) + images * IMAGE_TOKENS;
  sizes.set(message, size);
  return size;
}

/** @param {Message[]} messages */
export function sizeOf(messages) {
  let size = 0;
  for (const message of messages) size += sizes.get(message) ?? measure(message);
  return size;
}

/**
 * Cuts the middle out of a text until it is within `limit` tokens, or nothing is left.
 * @param {string} text
 * @param {number} limit
 */
export function clip(text, limit) {
  let clipped = text;
  let kept = text.length;
  for (let size = tokensIn(text); size > limit && kept > 0; size = tokensIn(clipped)) {
    kept = Math.floor((kept * Math.max(limit, 0) * 0.95) / size);
    const half = Math.floor(kept / 2);
    clipped = slice(text, 0, half) + ELLIPSIS + slice(text, text.length - half, text.length);
  }
  return clipped;
}

/**
 * Like `String.slice`, but never through a surrogate pair: providers refuse half an emoji.
 * @param {string} text
 * @param {number} start
 * @param {number} end
 */
export function slice(text, start, end) {
  const whole = (/** @type {number} */ at) =>
    (text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at;
  return text.slice(whole(start), whole(end));
}
