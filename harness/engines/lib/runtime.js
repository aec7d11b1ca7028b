// What an engine asks of the host. OpenClaw 2026.3 has neither function, and a named import of a
// missing one would keep the plugin from loading.

import * as sdk from "openclaw/plugin-sdk/core";

import { tokensIn } from "./messages.js";

/** @import { AssembleParams, CompactParams, CompactResult } from "./host.js" */

/**
 * The memory plugin's instructions, if they fit in `room`. The host adds them only for `legacy`.
 * @param {AssembleParams} params
 * @param {number} room
 */
export function memoryAddition({ availableTools, citationsMode, sessionKey }, room) {
  const addition = sdk.buildMemorySystemPromptAddition?.({
    availableTools: availableTools ?? new Set(),
    citationsMode,
    agentSessionKey: sessionKey,
  });
  return addition && tokensIn(addition) <= room ? addition : undefined;
}

/**
 * The answer when the engine has nothing old enough to compact. The host may have: it alone holds
 * the turn in progress, and any history from before the engine was installed.
 * @param {CompactParams} params
 * @returns {Promise<CompactResult>}
 */
export async function leaveToHost(params) {
  if (sdk.delegateCompactionToRuntime) return sdk.delegateCompactionToRuntime(params);
  // The host matches these words. After any others it blocks the session's later turns.
  return { ok: true, compacted: false, reason: "nothing to compact" };
}
