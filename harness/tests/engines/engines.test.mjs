// What the reference engines promise beyond the rules.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { Journal } from "../../engines/lib/journal.js";
import { sizeOf } from "../../engines/lib/messages.js";
import { fit } from "../../engines/lib/window.js";
import { Memories } from "../../engines/shared-memory/service/memory.js";
import { folder, message, start, text, turn } from "./support.mjs";

const turns = (count) =>
  Array.from({ length: count }, (_, at) => turn(`topic${at}x ${"word ".repeat(400)}`)).flat();

test("a window fits, pairs its calls, cuts no character and is its own window", () => {
  const call = (id) => ({ type: "toolCall", id, name: "read", arguments: {} });
  const result = (toolCallId, words) => message("toolResult", text(words), { toolCallId });
  const history = [
    ...turn("漢字".repeat(300)),
    message("user", "Read both."),
    message("assistant", [call("a"), call("b")]),
    result("a", "🦀".repeat(900)),
    result("b", `x${"🦀".repeat(900)}`),
  ];
  const before = structuredClone(history);
  for (let budget = 200; budget < 4000; budget += 7) {
    const window = fit(history, budget);
    assert.ok(sizeOf(window) <= budget, `over ${budget}`);
    const roles = window.slice(-4).map(({ role }) => role);
    assert.deepEqual(roles, ["user", "assistant", "toolResult", "toolResult"]);
    assert.doesNotMatch(JSON.stringify(window), /\\ud[89a-f]/);
    assert.deepEqual(fit(window, budget), window);
  }
  assert.deepEqual(history, before);
});

test("a journal skips a half-written entry and refuses a later version", (t) => {
  const file = path.join(folder(t), "journal");
  new Journal(file).append({ number: 1 });
  fs.appendFileSync(file, '\n{"version":1,"entry":{"num');
  const reader = new Journal(file);
  assert.deepEqual(reader.readNew(), [{ number: 1 }]);
  new Journal(file).append({ number: 2 });
  assert.deepEqual(reader.readNew(), [{ number: 2 }]);
  fs.appendFileSync(file, '{"version":2}\n');
  assert.throws(() => reader.readNew(), /version 2/);
});

test("the graph condenses its summaries, and expands to the originals after a restart", async (t) => {
  const [state, messages, session] = [folder(t), turns(100), { sessionId: "one" }];
  const { engine } = await start("summary-graph", state);
  const llm = { complete: async () => ({ text: "A summary." }) };
  await engine.assemble({ ...session, messages });
  const { compacted } = await engine.compact({
    ...session,
    tokenBudget: 4000,
    runtimeContext: { llm },
  });
  assert.ok(compacted);

  const restarted = await start("summary-graph", state);
  const [note, ...recent] = (await restarted.engine.assemble({ ...session, messages })).messages;
  const ranges = [...note.content.matchAll(/Steps (\d+) to (\d+)/g)];
  assert.ok(ranges.length > 1 && ranges.length <= 8, note.content);
  let next = 0;
  for (const [, first, last] of ranges) {
    assert.equal(Number(first), next);
    next = Number(last) + 1;
  }
  assert.deepEqual(recent, messages.slice(next));

  const expand = (input) => restarted.use("history_expand", session, input);
  assert.equal(await expand({ first: 2 }), `Step 2, user: ${messages[2].content}`);
  assert.match(await expand({ first: 0, last: 199 }), /\[Page 1 follows\.\]$/);
  await restarted.engine.assemble({ ...session, messages: [] });
  assert.equal(await expand({ first: 2 }), "There are no such steps.");
});

test("a fork reads its parent's chunks as they were, until it ends", async (t) => {
  const { engine, use } = await start("retrieval", folder(t));
  const child = { sessionId: "child", sessionKey: "child-key" };
  const spawn = { parentSessionId: "parent", childSessionKey: "child-key" };
  const finds = async (query) => (await use("chunk_search", child, { query })).includes(query);
  const commit = (words) =>
    engine.commitTurn({ sessionId: "parent", advancementKey: words, messages: turn(words) });

  await commit("earlier");
  await engine.prepareSubagentSpawn({ ...spawn, contextMode: "isolated" });
  assert.equal(await finds("earlier"), false);
  (await engine.prepareSubagentSpawn({ ...spawn, contextMode: "fork" })).rollback();
  assert.equal(await finds("earlier"), false);
  await engine.prepareSubagentSpawn({ ...spawn, contextMode: "fork" });
  await commit("later");
  assert.deepEqual([await finds("earlier"), await finds("later")], [true, false]);
  await engine.onSubagentEnded(spawn);
  assert.equal(await finds("earlier"), false);
});

test("retrieval brings back the old chunk that the prompt asks about", async (t) => {
  const { engine } = await start("retrieval", folder(t));
  const params = { sessionId: "one", messages: turns(40), tokenBudget: 4000, prompt: "topic3x?" };
  const { messages, estimatedTokens } = await engine.assemble(params);
  assert.match(messages[0].content, /From user: topic3x /);
  assert.ok(estimatedTokens <= 4000);
});

test("the memory service keeps keys and memories across a restart, each agent's apart", (t) => {
  const file = path.join(folder(t), "memories");
  const memory = { id: "1", session: "one", role: "user", text: "The ship is red." };
  const addition = { key: "turn", agent: "main", memories: [memory] };
  assert.equal(new Memories(file).add(addition).status, "committed");

  const restarted = new Memories(file);
  const search = (agent, exclude) => restarted.search({ agent, query: "ship", exclude }).memories;
  assert.equal(restarted.add(addition).status, "duplicate");
  assert.deepEqual(
    [search("main", []), search("main", ["1"]), search("other", [])],
    [[memory], [], []],
  );
});
