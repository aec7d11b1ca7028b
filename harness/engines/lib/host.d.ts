// The parts of OpenClaw's plugin interface that a context engine meets. A field is optional here
// if any supported release leaves it out.

export interface Block {
  type: string;
  text?: string;
  thinking?: string;
  id?: string;
  name?: string;
  arguments?: Record<string, unknown>;
}

export interface Message {
  role: string;
  timestamp?: number | string;
  /** Summaries and shell runs have none. */
  content?: string | Block[];
  summary?: string;
  command?: string;
  output?: string;
  toolCallId?: string;
  toolName?: string;
  isError?: boolean;
  stopReason?: string;
  provider?: string;
  model?: string;
  excludeFromContext?: boolean;
}

export interface Llm {
  complete(request: {
    systemPrompt?: string;
    messages: { role: "user"; content: string }[];
    maxTokens?: number;
    signal?: AbortSignal;
  }): Promise<{ text: string; stopReason?: string }>;
}

export interface SessionParams {
  sessionId: string;
  sessionKey?: string;
  runtimeContext?: { llm?: Llm; tokenBudget?: number; allowDeferredCompactionExecution?: boolean };
  abortSignal?: AbortSignal;
}

export interface TurnParams extends SessionParams {
  messages: Message[];
  isHeartbeat?: boolean;
}

export interface AssembleParams extends SessionParams {
  messages: Message[];
  tokenBudget?: number;
  prompt?: string;
  availableTools?: Set<string>;
  citationsMode?: string;
}

export interface AssembleResult {
  messages: Message[];
  estimatedTokens: number;
  systemPromptAddition?: string;
}

export interface CompactParams extends SessionParams {
  tokenBudget?: number;
  compactionTarget?: "budget" | "threshold";
  customInstructions?: string;
}

export interface CompactResult {
  ok: boolean;
  compacted: boolean;
  reason?: string;
  result?: { summary?: string; tokensBefore: number; tokensAfter?: number };
}

export interface SpawnParams {
  parentSessionKey: string;
  childSessionKey: string;
  contextMode?: "isolated" | "fork";
  parentSessionId?: string;
}

export interface Engine {
  info: {
    id: string;
    name: string;
    ownsCompaction?: boolean;
    turnMaintenanceMode?: "foreground" | "background";
    transcriptSemantics?: {
      currentTurnFence: "before-current-turn-entry-v1";
      turnAdvancementIdempotency: "atomic-idempotent-v1";
    };
    hostRequirements?: Record<
      string,
      { requiredCapabilities: string[]; unsupportedMessage?: string }
    >;
  };
  ingest(params: SessionParams & { message: Message }): Promise<{ ingested: boolean }>;
  assemble(params: AssembleParams): Promise<AssembleResult>;
  compact(params: CompactParams): Promise<CompactResult>;
  afterTurn?(params: TurnParams & { prePromptMessageCount: number }): Promise<void>;
  commitTurn?(
    params: TurnParams & { advancementKey: string },
  ): Promise<{ status: "committed" | "duplicate" }>;
  maintain?(
    params: SessionParams,
  ): Promise<{ changed: boolean; bytesFreed: number; rewrittenEntries: number }>;
  prepareSubagentSpawn?(params: SpawnParams): Promise<{ rollback(): void } | undefined>;
  onSubagentEnded?(params: { childSessionKey: string }): Promise<void>;
}

export interface Tool {
  name: string;
  label: string;
  description: string;
  parameters: object;
  execute(
    callId: string,
    input: Record<string, unknown>,
  ): Promise<{ content: Block[]; details: object }>;
}

export interface ToolContext {
  sessionId?: string;
  sessionKey?: string;
}

export interface Api {
  pluginConfig?: Record<string, unknown>;
  logger: { warn(message: string): void };
  runtime: { state: { resolveStateDir(): string } };
  registerContextEngine(id: string, factory: () => Engine): void;
  registerTool(factory: (context: ToolContext) => Tool, options: { name: string }): void;
  on(hook: string, handler: (event: unknown, context: ToolContext) => void): void;
}
