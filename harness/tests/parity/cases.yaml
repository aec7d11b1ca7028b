# What is played on both the modelled and the real hosts. `engine` holds the probe plugin's options,
# and `plugin` those that it reads when it is registered. The default `hosts` are those from 2026.8 on.

# Ordinary turns
first-turn:
  hosts: &all ["2026.9", "2026.8", "2026.7", "2026.5", "2026.3"]
  steps: [turn: {}]
later-turns:
  hosts: *all
  steps: &two [turn: {}, turn: {}]
chat-turns:
  hosts: *all
  steps: [turn: { via: chat }, turn: { via: chat }]
tool-loop:
  hosts: *all
  steps: &tools [turn: { tools: [{}, { parallel: 2 }] }, turn: {}]
tool-loop-not-owning:
  hosts: *all
  engine: { owning: false }
  steps: *tools
tool-error-and-remark:
  steps: [turn: { tools: [{ ends: error, says: small }] }, turn: {}]
reasoning:
  steps: [turn: { reasoning: true, tools: [{}] }, turn: {}]
image:
  steps: [turn: { image: true }, turn: {}]
long-prompt:
  hosts: *all
  steps: [turn: { user: { tokens: 15000 } }]
oversized-tool-results:
  hosts: ["2026.3"]
  steps:
    - turn: { tools: [{ result: { tokens: 65000 } }] }
    - turn: { tools: [{ times: 5, result: { tokens: 6000 } }] }
overflow-with-oversized-tool-result:
  hosts: ["2026.3"]
  engine: { compact: noop }
  steps: [turn: { tools: [{ result: { tokens: 30000 } }] }, turn: { fail: overflow }, turn: {}]
other-window:
  hosts: *all
  steps: [turn: {}, window: 32000, turn: {}]
two-sessions:
  # On 2026.9, which instance gets which commit is a race.
  hosts: &older ["2026.7", "2026.5", "2026.3"]
  steps: [turn: {}, together: [{}, { session: other }]]
heartbeat:
  steps: [turn: {}, turn: { via: heartbeat }, turn: {}]
other-agent:
  steps: [turn: { session: helper/main }, turn: { session: helper/main }]
plugin-tool:
  plugin: { tool: true, hooks: { before_prompt_build: { prependSystemContext: probe addition } } }
  steps: [turn: {}, tool: { name: probe_echo, arguments: { query: word } }]
reset:
  hosts: *all
  steps: [turn: {}, reset: {}, turn: {}]
restart:
  hosts: *all
  steps: [turn: {}, restart, turn: {}]
engine-adds-messages:
  hosts: *all
  engine: { assemble: marker }
  steps: *two
engine-appends-prompt:
  engine: { assemble: echoPrompt }
  steps: *two
only-required-methods:
  hosts: *all
  engine: { omit: [bootstrap, maintain, afterTurn, ingestBatch, dispose] }
  steps: *two
ingest-batch:
  hosts: *older
  engine: { omit: [afterTurn] }
  steps: *two
no-host-params:
  engine: { info: { acceptedHostParams: [] } }
  steps: [turn: {}, turn: {}, compact: {}]
some-host-params:
  engine: { info: { acceptedHostParams: [sessionKey, prompt, unknown] } }
  steps: *two
transcript-reads:
  engine: { delta: [bootstrap, assemble, commitTurn] }
  steps: *two

# Each provider's API
api-openai-chat:
  hosts: &latest ["2026.9"]
  api: openai-chat
  provider: mock
  steps: &signed
    - turn: { reasoning: true, tools: [{ says: small, parallel: 2 }] }
    - turn: { reasoning: true, ends: reasoning-only }
    - turn: { reasoning: true }
api-openai-responses:
  hosts: *latest
  api: openai-responses
  steps: *signed
api-anthropic:
  hosts: *latest
  api: anthropic
  steps: *signed
api-gemini:
  hosts: *latest
  api: gemini
  steps: *signed
api-openai-responses-without-reasoning:
  hosts: *latest
  api: openai-responses
  steps: [turn: { tools: [{}] }, turn: {}]
hidden-context:
  hosts: *latest
  api: anthropic
  model: claude-fable-5-1
  steps: [turn: { reasoning: true, tools: [{}] }, turn: { reasoning: true }]

# While a tool runs
steer:
  steps: [turn: { tools: [{ steer: small }] }, turn: {}]
abort-during-tool:
  hosts: ["2026.9", "2026.8", "2026.7"]
  steps: [turn: { via: chat, tools: [{ interrupted: abort }] }, turn: {}]
kill-during-tool:
  hosts: *all
  steps: [turn: {}, turn: { tools: [{ interrupted: kill }] }, turn: {}]
result-without-blocks:
  hosts: *all
  steps: [turn: { tools: [{ ends: empty }] }, turn: {}]

# Replies that end otherwise
reply-empty:
  hosts: *all
  steps: [turn: { ends: empty }, turn: {}]
reply-empty-after-tool:
  hosts: ["2026.9", "2026.8", "2026.7", "2026.5"]
  steps: [turn: { tools: [{}], ends: empty }, turn: {}]
reply-silent:
  hosts: *all
  steps: [turn: { via: chat, ends: silent }, turn: {}]
reply-cut-off:
  hosts: *all
  steps: [turn: { ends: cut-off }, turn: {}]

# The provider fails
provider-500:
  hosts: *all
  steps: [turn: {}, turn: { fail: server-error }, turn: {}]
provider-400:
  hosts: *all
  steps: [turn: {}, turn: { fail: bad-request }, turn: {}]
abort:
  steps: [turn: {}, turn: { via: chat, fail: abort }, turn: {}]

# Compaction
manual-compaction:
  hosts: *all
  steps: &manual [turn: {}, compact: {}, turn: {}]
manual-compaction-no-op:
  engine: { compact: noop }
  steps: *manual
manual-compaction-delegated:
  engine: { compact: delegate, owning: false }
  steps: [turn: { times: 2 }, compact: {}, turn: {}]
manual-compaction-times-out:
  engine: { fault: { compact: { awaitAbort: true } } }
  steps: [turn: {}, compact: { times-out: true }, turn: {}]
manual-compaction-by-command:
  steps: [turn: {}, compact: { instructions: keep names }, turn: {}]
overflow-delegated:
  engine: { compact: delegate, owning: false }
  steps: [turn: { user: { tokens: 12000 }, times: 3 }, turn: { fail: overflow }, turn: {}]
overflow-delegated-in-small-session:
  engine: { compact: delegate, owning: false }
  steps: [turn: {}, turn: { fail: overflow }]
overflow:
  hosts: *all
  steps: &overflow [turn: {}, turn: { fail: overflow }, turn: {}]
overflow-by-guard:
  hosts: ["2026.7", "2026.5"]
  engine: { compact: noop }
  steps: [window: 32000, turn: { tools: [{ times: 9, result: { tokens: 1900 } }] }]
overflow-cuts-tool-results:
  hosts: ["2026.9", "2026.8"]
  engine: { compact: noop }
  steps: [window: 32000, turn: { tools: [{ times: 9, result: { tokens: 3400 } }] }]
overflow-no-op:
  hosts: *all
  engine: { compact: noop }
  steps: *overflow
overflow-not-owning:
  engine: { owning: false }
  steps: *overflow
overflow-compact-throws:
  engine: { fault: { compact: { throw: true } } }
  steps: *overflow
overflow-in-tool-loop:
  steps: [turn: {}, turn: { tools: [{}], fail: overflow }, turn: {}]
budget-compaction:
  steps: &full [turn: { via: chat, usage: 60000 }, turn: { via: chat }]
budget-compaction-without-size:
  engine: { fault: { compact: { result: { ok: true, compacted: true } } } }
  steps: *full
budget-compaction-still-large:
  hosts: *latest
  engine: { fault: { compact: { result: { ok: true, compacted: true, result: { tokensBefore: 60000, tokensAfter: 55000 } } } } }
  steps: *full
budget-no-op-blocks:
  engine: { compact: noop }
  steps: *full
budget-no-op-recognised:
  engine: { fault: { compact: { result: { ok: true, compacted: false, reason: below threshold } } } }
  steps: *full

# Maintenance
maintain-in-background:
  engine: { info: { turnMaintenanceMode: background } }
  steps: *two
maintain-calls-model:
  engine: { llm: true }
  steps: [turn: {}]
maintain-rewrites:
  engine: { phases: [{ from: 2, rewrite: result }, { from: 3 }] }
  steps: [turn: {}, turn: { tools: [{}] }, turn: {}]
maintain-rewrites-current-message:
  engine: { phases: [{ from: 1, rewrite: true }, { from: 2 }] }
  steps: *two

# Subagents
subagent-isolated:
  hosts: *all
  steps: &spawn [turn: {}, turn: { spawn: {} }, turn: {}]
subagent-forked:
  steps: [turn: {}, turn: { spawn: { context: fork } }]

# The engine fails
no-transcript-semantics:
  engine: { info: { transcriptSemantics: null } }
  steps: *manual
no-fence:
  engine: { info: { transcriptSemantics: { turnAdvancementIdempotency: atomic-idempotent-v1 } } }
  steps: [turn: {}]
no-commit-turn:
  engine: { omit: [commitTurn] }
  steps: *two
factory-throws:
  hosts: *all
  engine: { factory: throw, phases: [{ from: 2, factory: null }] }
  steps: *two
factory-returns-null:
  engine: { factory: "null" }
  steps: [turn: {}]
no-ingest:
  engine: { omit: [ingest] }
  steps: [turn: {}]
no-name:
  engine: { info: { name: null } }
  steps: [turn: {}]
other-info-id:
  engine: { info: { id: other } }
  steps: [turn: {}]
not-registered:
  hosts: *all
  plugin: { noRegister: true }
  steps: [turn: {}, compact: {}]
requirement-unmet:
  hosts: *all
  engine: { info: { hostRequirements: { agent-run: { requiredCapabilities: [no-such-capability] } } } }
  steps: [turn: {}]
requirement-without-list:
  engine: { info: { hostRequirements: { agent-run: {} } } }
  steps: [turn: {}]
compaction-requirement-unmet:
  engine: { info: { hostRequirements: { manual-compact: { requiredCapabilities: [no-such-capability] } } } }
  steps: [turn: {}, compact: {}]
assemble-throws:
  hosts: *all
  engine: { fault: { assemble: { throw: true } } }
  steps: *two
after-turn-throws:
  hosts: *older
  engine: { fault: { afterTurn: { throw: true } } }
  steps: *two
bootstrap-throws:
  engine: { fault: { bootstrap: { throw: true } } }
  steps: *two
maintain-and-dispose-throw:
  engine: { fault: { maintain: { throw: true }, dispose: { throw: true } } }
  steps: *two
commit-throws-once:
  engine: &first-commit-throws { fault: { commitTurn: { throw: true, "on": [1] } } }
  steps: *two
commit-retried-by-other-session:
  engine: *first-commit-throws
  steps: [turn: {}, turn: { session: other }]
commit-retried-after-restart:
  steps: [turn: { commit: lose-ack }, restart, turn: {}]
commit-keeps-failing:
  engine: { fault: { commitTurn: { throw: true, "on": [1, 2] } } }
  steps: &three [turn: {}, turn: {}, turn: {}]
commit-other-status:
  engine: { fault: { commitTurn: { result: { status: ok }, "on": [1, 2] } } }
  steps: *three
commit-returns-nothing:
  engine: { fault: { commitTurn: { result: null, "on": [1] } } }
  steps: *two
slow-assemble-and-commit:
  engine: { fault: { assemble: { sleep: 1500, "on": [1] }, commitTurn: { sleep: 1500 } } }
  steps: [turn: {}]
slow-dispose:
  engine: { fault: { dispose: { sleep: 11000 } } }
  steps: [turn: {}]
manual-compact-throws:
  engine: { fault: { compact: { throw: true } } }
  steps: [turn: {}, compact: {}, turn: {}, compact: {}]
prepare-spawn-throws:
  engine: { fault: { prepareSubagentSpawn: { throw: true } } }
  steps: [turn: { spawn: {} }, turn: {}]

# Malformed results of `assemble`
result-undefined:
  engine: { phases: [{ from: 2, assemble: undefined }] }
  steps: *two
result-no-messages:
  engine: { phases: [{ from: 2, assemble: noMessages }] }
  steps: *two
result-empty:
  engine: { phases: [{ from: 2, assemble: empty }] }
  steps: *two
result-no-estimate:
  engine: { phases: [{ from: 2, assemble: noEstimate }] }
  steps: *two
result-huge-estimate:
  engine: { phases: [{ from: 2, assemble: hugeEstimate }] }
  steps: *two
result-orphan-result:
  engine: { phases: [{ from: 2, assemble: orphanResult }] }
  steps: *two
result-orphan-call:
  engine: { phases: [{ from: 2, assemble: orphanCall }] }
  steps: *two
result-duplicate-result:
  engine: { phases: [{ from: 2, assemble: dupResult }] }
  steps: *two
result-displaced-result:
  engine: { phases: [{ from: 2, assemble: displaced }] }
  steps: *two
result-null-entry:
  engine: { phases: [{ from: 2, assemble: nullEntry }] }
  steps: *two
result-unknown-roles:
  engine: { phases: [{ from: 2, assemble: badRoles }] }
  steps: *two
result-string-reply:
  engine: { phases: [{ from: 2, assemble: stringAssistant }] }
  steps: *two
result-bare-reply:
  engine: { phases: [{ from: 2, assemble: bareAssistant }] }
  steps: *two
result-no-content:
  engine: { phases: [{ from: 2, assemble: noContent }] }
  steps: *two
result-reply-first:
  engine: { phases: [{ from: 2, assemble: assistantFirst }] }
  steps: *two
result-reply-last:
  hosts: ["2026.7", "2026.5"]
  engine: { assemble: assistantLast }
  steps: [turn: {}]
result-addition-no-string:
  engine: { phases: [{ from: 2, assemble: badAddition }] }
  steps: *two
result-over-budget:
  engine: { phases: [{ from: 2, assemble: over }] }
  steps: [turn: {}, turn: { usage: 1000 }]
result-edit-then-throw:
  engine: { phases: [{ from: 2, assemble: mutateThrow }] }
  steps: *two
