// Finds the ctxcheck program, which npm installs as an optional dependency for this platform.

import { createRequire } from "node:module";

export const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];

/** Returns the program's path, or throws an error that says what to do. */
export function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  if (process.platform === "win32") {
    throw new Error("ctxcheck does not run on Windows. Install it and run it in WSL: https://aka.ms/wsl");
  }
  if (!PLATFORMS.includes(platform)) {
    throw new Error(`ctxcheck has no build for ${platform}. Build it from its source with \`cargo install\`.`);
  }
  try {
    return createRequire(import.meta.url).resolve(`@ctxcheck/${platform}/ctxcheck`);
  } catch {
    throw new Error(
      `The package @ctxcheck/${platform} is missing. Install ctxcheck again on this machine, with its ` +
        "optional dependencies. On Linux it needs glibc, which Alpine lacks.",
    );
  }
}
