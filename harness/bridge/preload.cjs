// Loads the built-in modules that go into Node's startup snapshot. `node:http`, `node:sqlite`,
// `node:inspector` and `node:worker_threads` hold native state that a snapshot cannot keep.

const MODULES = [
  "async_hooks",
  "child_process",
  "crypto",
  "dgram",
  "diagnostics_channel",
  "dns",
  "dns/promises",
  "events",
  "fs",
  "fs/promises",
  "module",
  "net",
  "os",
  "path",
  "stream",
  "timers",
  "timers/promises",
  "url",
  "util",
  "vm",
];

for (const name of MODULES) require(`node:${name}`);
