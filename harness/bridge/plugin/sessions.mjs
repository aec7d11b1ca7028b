// Imitates the host's session store, using the sessions seen in the host's calls.

/** @typedef {{ sessionId: string, sessionFile?: string, updatedAt: number }} Entry */

/** @type {Map<string, Entry>} */
const entries = new Map();

/** @param {any} params the parameters of a call, or the context of a hook or a tool */
export function noteSession(params) {
  const { sessionKey, sessionId, sessionFile } = params ?? {};
  if (typeof sessionKey !== "string" || typeof sessionId !== "string") return;
  const known = entries.get(sessionKey);
  const entry = known?.sessionId === sessionId ? known : { sessionId, updatedAt: 0 };
  entry.updatedAt = Date.now();
  if (typeof sessionFile === "string" && sessionFile.startsWith("/"))
    entry.sessionFile = sessionFile;
  entries.set(sessionKey, entry);
}

/**
 * Says whether a path is really a session key, which newer hosts pass as `sessionFile`.
 * @param {unknown} target
 */
export function isSessionKey(target) {
  return typeof target === "string" && entries.has(target);
}

export function forgetSessions() {
  entries.clear();
}

/** Functions that read the session store, under the names that `api.runtime` and the SDK use. */
export const sessions = {
  loadSessionStore: () => structuredClone(Object.fromEntries(entries)),
  /** @param {{ sessionKey: string }} scope */
  getSessionEntry: ({ sessionKey }) => structuredClone(entries.get(sessionKey)),
  listSessionEntries: () =>
    [...entries].map(([sessionKey, entry]) => ({ sessionKey, entry: { ...entry } })),
};
