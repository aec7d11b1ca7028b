// An engine that behaves as its options say, on the modelled hosts and on the real ones.
// By default it is durable, owns compaction, has every method and passes messages through.
//
// owning, durable   false to drop that declaration (and, for `durable`, commitTurn)
// info              fields to put in `info`; null removes one
// omit              methods to leave out
// factory           "throw" or "null"
// assemble          a name from assemblies.js; assembleExtra: fields to add to the result
// compact           "claim" (the default), "noop", "delegate" or "rotate"
// fault             by method: {throw, result, sleep, exit, awaitAbort, on: [nth call, ...]}
// delta, read       methods that read the transcript, by cursor or whole
// logs              methods that print a line when their wait is over
// llm, rewrite      true to have maintain call the model, or rewrite the first message;
//                   rewrite: "result" for the first tool result
// memory            true to return the memory plugin's section as the addition
// phases            [{from: N, ...options}]: the last that applies is laid over the options from
//                   the Nth instance on, counted across restarts
// control           a JSON file that replaces the options above, read for each new instance.
//                   The counts start again whenever its text changes.
//
// Read once, when the plugin is registered:
// noRegister        true to register no engine
// hooks             by hook name, what its handler returns
// tool              true to register `probe_echo`, which answers with its arguments

import { makeEngine } from "./engine.js";
import { nextSetup } from "./setup.js";

export default function register(api) {
  const options = api.pluginConfig ?? {};
  if (!options.noRegister) api.registerContextEngine("probe", () => makeEngine(nextSetup(options)));
  for (const [name, result] of Object.entries(options.hooks ?? {})) {
    api.on(name, () => result ?? undefined);
  }
  if (options.tool) {
    api.registerTool({
      name: "probe_echo",
      label: "Echo",
      description: "Answers with its arguments.",
      parameters: { type: "object", properties: { query: { type: "string" } } },
      execute: async (_id, input) => ({ content: [{ type: "text", text: JSON.stringify(input) }] }),
    });
  }
}
