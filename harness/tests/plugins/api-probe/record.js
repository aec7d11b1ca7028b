// Writes down what a function of the host does, in a form that is alike on every run.

/** The type of a value or, for an object, its defined keys. */
export function shape(value) {
  if (Array.isArray(value)) return `[${value.length > 0 ? shape(value[0]) : ""}]`;
  if (value === null || typeof value !== "object") return value === null ? "null" : typeof value;
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys.sort().join(" ")}}`;
}

/** A value itself, without the folders that differ from run to run. */
export const exact = (value) =>
  String(JSON.stringify(value)).replaceAll(process.env.HOME, "~").replaceAll(process.env.TMPDIR, "TMP");

export const note = (label, text) => console.log(`record| ${label}: ${text}`);

/** The host's own wording of an error is not compared, only its code. */
export async function attempt(label, call, show = exact) {
  try {
    note(label, show(await call()));
  } catch (error) {
    note(label, `throws ${/^LLM_/.test(error.code) ? error.code : ""}`.trim());
  }
}
