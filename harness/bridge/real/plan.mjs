// The settings that ctxcheck gives for this process, and its plan for the current step.

/** @typedef {{ name: string, query: string, content: { type: string, text?: string }[], fails: boolean, isHeld: boolean }} ToolResult */

export const settings = {
  /** The folder of the host's package. */
  host: "",
  plugin: { id: "", root: "" },
  /** Where the gateway listens, and its token. */
  url: "",
  token: "",
  /** The ids of this process's calls and instances are counted from here. */
  firstId: 0,
  /** @type {import("../guard/network.mjs").Network} */
  network: { allow: [], ours: [], scratch: "" },
};

const usual = {
  /** Whether the plugin is kept out of this step's turns. */
  unseen: false,
  /** Whether the host's compaction timeout is cut short. */
  timesOut: false,
  /**
   * By session key, what happens to the next commit.
   * @type {Record<string, string | null>}
   */
  commits: {},
  /**
   * The scripted results for the model's tool calls.
   * @type {ToolResult[]}
   */
  results: [],
  /**
   * The session ids of earlier scenarios.
   * @type {string[]}
   */
  retired: [],
};

export const plan = { ...usual };

/** @param {Partial<typeof plan>} unusual */
export function arrange(unusual) {
  Object.assign(plan, usual, unusual);
}
