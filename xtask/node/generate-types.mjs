// Writes the npm package's types from the JSON schemas.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";

import { compile } from "json-schema-to-typescript";

const folder = new URL("../../npm/generated/", import.meta.url);
mkdirSync(folder, { recursive: true });
for (const name of ["scenario", "report", "comparison"]) {
  const schema = JSON.parse(readFileSync(new URL(`../../schemas/${name}.json`, import.meta.url), "utf8"), inlineDescriptions);
  const options = { additionalProperties: false, bannerComment: `// Generated from schemas/${name}.json.` };
  writeFileSync(new URL(`${name}.d.ts`, folder), await compile(schema, name, options));
}

/**
 * Draft 7 wraps a reference in `allOf` to describe it. The generator would copy the type for that.
 * @type {(key: string, value: any) => unknown}
 */
function inlineDescriptions(_, value) {
  return value?.allOf?.length === 1 ? value.allOf[0] : value;
}
