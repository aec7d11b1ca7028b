// The test that an author would write without ctxcheck: fast-check drives the engine in its own
// process, with the calls that OpenClaw 2026.9 makes for a turn. Prints the cost of one case.

import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";

import fc from "fast-check";

/** @import { Engine, Message } from "../../harness/engines/lib/host.js" */
/** @typedef {{ sessionId: string, history: Message[] }} Model */

const TEXT = "the map was old and our team had to fix its log for a new job. ".repeat(2);
const [engineFolder, cases] = process.argv.slice(2);
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "model-test-"));
process.on("exit", () => fs.rmSync(scratch, { recursive: true }));

let [serial, calls] = [0, 0];
const factory = await load();

async function load() {
  const sdk = path.join(scratch, "node_modules", "openclaw");
  fs.cpSync(engineFolder, scratch, { recursive: true });
  fs.mkdirSync(sdk, { recursive: true });
  fs.writeFileSync(path.join(sdk, "package.json"), '{"exports":{"./plugin-sdk/core":"./core.mjs"}}');
  fs.writeFileSync(path.join(sdk, "core.mjs"), "");
  const plugin = await import(pathToFileURL(path.join(scratch, "index.js")).href);
  /** @type {Promise<() => Engine>} */
  const registered = new Promise((resolve) =>
    plugin.default.register({
      runtime: { state: { resolveStateDir: () => scratch } },
      registerContextEngine: (/** @type {string} */ _id, /** @type {() => Engine} */ make) => resolve(make),
    }),
  );
  return registered;
}

/** @type {(role: string, fields?: object) => Message} */
const message = (role, fields) => ({ role, content: [{ type: "text", text: TEXT }], timestamp: ++serial, ...fields });

/** @type {(model: Model, toolCalls: number) => Promise<void>} */
async function playTurn({ sessionId, history }, toolCalls) {
  const engine = factory();
  const assemble = async (/** @type {Message[]} */ messages) => {
    const result = await engine.assemble({ sessionId, messages, tokenBudget: 64_000, prompt: TEXT });
    assert.deepEqual(result.messages.at(-1), messages.at(-1));
    assert.ok(result.estimatedTokens <= 64_000);
    calls++;
  };
  await assemble([...history]);
  const turn = [message("user")];
  for (let round = 0; round <= toolCalls; round++) {
    await assemble([...history, ...turn]);
    if (round === toolCalls) break;
    const call = { type: "toolCall", id: `call_${++serial}`, name: "read", arguments: { query: TEXT } };
    turn.push(message("assistant", { content: [call] }), message("toolResult", { toolCallId: call.id }));
  }
  turn.push(message("assistant"));
  const commit = await engine.commitTurn?.({ sessionId, messages: turn, advancementKey: `${++serial}` });
  assert.equal(commit?.status, "committed");
  history.push(...turn);
  calls += 2;
}

const turn = fc.nat(2).map((toolCalls) => ({
  check: () => true,
  run: (/** @type {Model} */ model) => playTurn(model, toolCalls),
}));
const property = fc.asyncProperty(fc.array(turn, { minLength: 1, maxLength: 6 }), (turns) =>
  fc.asyncModelRun(() => ({ model: { sessionId: `${++serial}`, history: [] }, real: {} }), turns),
);
const numRuns = Number(cases);
await fc.assert(property, { numRuns, seed: 1, unbiased: true });
calls = 0;
const start = performance.now();
await fc.assert(property, { numRuns, seed: 2, unbiased: true });
console.log(JSON.stringify({ millis: (performance.now() - start) / numRuns, calls: calls / numRuns }));
