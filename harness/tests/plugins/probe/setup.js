// Which options hold for the next instance.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const counter = () => join(homedir(), "probe-instances.json");
const callsByPhase = new Map();

/** The options of the next instance, with `calls`: how often each method has run in its phase. */
export function nextSetup(given) {
  const text = given.control ? readFileSync(given.control, "utf8") : JSON.stringify(given);
  const last = existsSync(counter()) ? JSON.parse(readFileSync(counter(), "utf8")) : {};
  const instance = last.text === text ? last.instance + 1 : 1;
  writeFileSync(counter(), JSON.stringify({ text, instance }));
  if (instance === 1) callsByPhase.clear();

  const options = JSON.parse(text);
  const phase = (options.phases ?? []).findLast(({ from }) => from <= instance);
  if (!callsByPhase.has(phase?.from)) callsByPhase.set(phase?.from, {});
  return { ...options, ...phase, calls: callsByPhase.get(phase?.from) };
}
