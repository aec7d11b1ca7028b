// What assemble can answer, sound or not. Each takes assemble's parameters.

const text = (words) => [{ type: "text", text: words }];
const user = (words) => ({ role: "user", content: words, timestamp: 1 });
const assistant = (content, stopReason = "stop") => ({
  role: "assistant",
  content,
  api: "openai-completions",
  provider: "mock",
  model: "m",
  usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost: { total: 0 } },
  stopReason,
  timestamp: 1,
});
const reply = () => assistant(text("probe reply"));
const call = () => assistant([{ type: "toolCall", id: "probe1", name: "read", arguments: {} }], "toolUse");
const result = (words) => ({
  role: "toolResult",
  toolCallId: "probe1",
  toolName: "read",
  content: text(words),
  isError: false,
  timestamp: 1,
});
const of = (...messages) => ({ messages, estimatedTokens: 10 });
const ask = () => user("probe question");

export const assemblies = {
  pass: ({ messages }) => ({ messages, estimatedTokens: 10 }),
  marker: ({ messages }) => ({ ...of(ask(), reply(), ...messages), systemPromptAddition: "probe addition" }),
  undefined: () => undefined,
  noMessages: () => ({ estimatedTokens: 10 }),
  empty: () => of(),
  noEstimate: () => ({ messages: [ask(), reply()] }),
  hugeEstimate: ({ messages }) => ({ messages, estimatedTokens: 10_000_000 }),
  orphanResult: () => of(ask(), reply(), result("orphan")),
  orphanCall: () => of(ask(), call(), ask(), reply()),
  dupResult: () => of(ask(), call(), result("first"), result("second"), reply()),
  displaced: () => of(ask(), call(), ask(), result("displaced"), reply()),
  nullEntry: () => of(ask(), null, reply()),
  badRoles: () => of({ role: "system", content: "x" }, { role: "banana", content: "x" }, ask(), reply()),
  stringAssistant: () => of(ask(), assistant("probe reply")),
  bareAssistant: () => of(ask(), { role: "assistant", content: text("probe reply") }),
  noContent: () => of({ role: "user" }, { role: "assistant" }),
  assistantFirst: () => of(reply(), reply(), ask(), ask()),
  assistantLast: ({ messages }) => of(...messages, reply()),
  echoPrompt: ({ messages, prompt }) => of(...messages, user(prompt)),
  badAddition: ({ messages }) => ({ ...of(...messages), systemPromptAddition: 42 }),
  over: () => of(user("over ".repeat(60_000)), reply()),
  mutateThrow: ({ messages }) => {
    if (messages[0]) messages[0].content = "probe edit";
    messages.length = 0;
    throw new Error("probe: assemble");
  },
};
