// The host supplies this module at run time, so the plugin need not install it.
declare module "openclaw/plugin-sdk/core" {
  export function delegateCompactionToRuntime(
    params: import("./host.js").CompactParams,
  ): Promise<import("./host.js").CompactResult>;

  export function buildMemorySystemPromptAddition(params: {
    availableTools: Set<string>;
    citationsMode?: string;
    agentSessionKey?: string;
  }): string | undefined;
}
