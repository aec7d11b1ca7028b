#!/bin/bash
# Builds every fuzz target into $OUT, with its seeds and its dictionary.
set -euo pipefail

# The sanitizer's counters do not link with link-time optimisation.
export CARGO_PROFILE_RELEASE_LTO=off
cargo fuzz build --release --debug-assertions
for target in $(cargo fuzz list); do
  cp target/*-linux-gnu/release/"$target" "$OUT"
  [ ! -d "fuzz/seeds/$target" ] || zip -qj "$OUT/${target}_seed_corpus.zip" "fuzz/seeds/$target"/*
  [ ! -f "fuzz/dictionaries/$target.dict" ] || cp "fuzz/dictionaries/$target.dict" "$OUT"
done
zip -qr "$OUT/scenario_seed_corpus.zip" suites

# A case is a whole scenario, and may wait out an engine's deadline before it is confirmed.
for target in lifecycle params; do
  printf '[libfuzzer]\nmax_len = 1048576\ntimeout = 120\nentropic = 0\n' >"$OUT/$target.options"
done
mkdir -p "$OUT/bin"
cp "$(command -v node)" "$OUT/bin"
