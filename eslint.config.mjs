import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["**/target/", "npm/generated/"] },
  js.configs.recommended,
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["**/*.ts"] })),
  { languageOptions: { globals: globals.node } },
  {
    // Odd control flow, on purpose: instrumenting it must change nothing.
    files: ["harness/tests/fixtures/probes/tricky.cjs"],
    rules: { "no-fallthrough": "off", "no-constant-condition": "off" },
  },
];
