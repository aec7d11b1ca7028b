name: Fuzz

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each shard searches
        default: 20m

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}

env:
  ENGINE: builtin:summary-graph

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - run: cargo install --locked --no-track --path . --root tool
      # An artifact forgets which files are programs, and an archive does not.
      - run: tar -cf tool.tar tool
      - uses: actions/upload-artifact@v6
        with:
          name: tool
          path: tool.tar
          retention-days: 1

  search:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/download-artifact@v7
        with:
          name: tool
      - uses: actions/cache/restore@v5
        with:
          path: corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: corpus-
      - name: Search
        run: |
          tar -xf tool.tar
          tool/bin/ctxcheck fuzz "$ENGINE" --time "$TIME" --seed "$GITHUB_RUN_NUMBER" --shard "$SHARD" \
            --corpus corpus --report "markdown=$GITHUB_STEP_SUMMARY"
        env:
          TIME: ${{ inputs.time || '20m' }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: corpus-${{ matrix.shard }}
          path: corpus
          retention-days: 1
      - uses: actions/upload-artifact@v6
        if: failure()
        with:
          name: findings-${{ matrix.shard }}
          path: .ctxcheck/findings
          include-hidden-files: true

  merge:
    needs: [build, search]
    # A shard that found a fault has still grown the corpus.
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/download-artifact@v7
        with:
          path: artifacts
      - name: Merge and minimise
        run: |
          tar -xf artifacts/tool/tool.tar
          tool/bin/ctxcheck corpus merge artifacts/corpus-* --into corpus
          tool/bin/ctxcheck corpus minimise "$ENGINE" --corpus corpus --lcov lcov.info
      - uses: actions/cache/save@v5
        with:
          path: corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6
        with:
          name: coverage
          path: lcov.info
