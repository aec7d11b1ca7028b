version: 1
finding: { rule: lifecycle/throws, cause: a cause, hosts: [2026.9], after: [{ steps: [crash] }] }
window: 16000
model: other
steps:
  - turn: &turn
      user: { words: "a \"b\"\n", bare: true }
      tools: [{ name: exec, with: { command: ls }, parallel: 2, ends: image }]
  - turn: *turn
  - call: { method: assemble, set: { /tokenBudget: { $js: number, text: NaN } }, remove: [/prompt] }
