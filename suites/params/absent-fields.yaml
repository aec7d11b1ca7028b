version: 1
about: Optional parameters are left out, as some paths of the host leave them out.
steps:
  - turn: { times: 2, tools: [{}] }
  - call: { method: assemble, remove: [/prompt, /availableTools, /runtimeContext] }
  - call: { method: maintain, remove: [/runtimeSettings, /abortSignal] }
  - call: { method: compact, remove: [/currentTokenCount, /customInstructions] }
  - call: { method: factory, remove: [/agentDir, /workspaceDir] }
  - turn: {}
