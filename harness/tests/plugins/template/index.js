// A sound engine that passes messages through. Tests insert code at the markers.

import fs from "node:fs";
import path from "node:path";
import { delegateCompactionToRuntime } from "openclaw/plugin-sdk/core";
/*top*/

export default function register(api) {
  const keys = path.join(api.runtime.state.resolveStateDir(), "keys");
  fs.mkdirSync(keys, { recursive: true });
  /*register*/
  api.registerContextEngine("template", () => {
    /*factory*/
    return {
      info: {
        id: "template",
        name: "Template",
        transcriptSemantics: {
          currentTurnFence: "before-current-turn-entry-v1",
          turnAdvancementIdempotency: "atomic-idempotent-v1",
        },
        /*info*/
      },
      async ingest() {
        return { ingested: false };
      },
      async assemble(params) {
        /*assemble*/
        const { messages } = params;
        return { messages, estimatedTokens: 0 };
      },
      async compact(params) {
        /*compact*/
        return delegateCompactionToRuntime(params);
      },
      async commitTurn(params) {
        /*commit*/
        const file = path.join(keys, encodeURIComponent(params.advancementKey).slice(-200));
        if (fs.existsSync(file)) return { status: "duplicate" };
        fs.writeFileSync(file, "");
        return { status: "committed" };
      },
      /*methods*/
    };
  });
}
