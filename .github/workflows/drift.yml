name: Drift

on:
  schedule:
    - cron: "17 5 * * 1,4"
  workflow_dispatch:
    inputs:
      version:
        description: The OpenClaw release to compare with the recordings
        default: latest

permissions:
  contents: read

jobs:
  newest-release:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      VERSION: ${{ inputs.version || 'latest' }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          check-latest: true
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - name: Let the recording make a network namespace
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Record the release
        run: cargo xtask record-hosts "$VERSION"
      - name: Fail if a recording changed
        run: |
          git add --intent-to-add releases/
          git diff --exit-code releases/
      - name: Fail if plugins are loaded differently
        if: ${{ !cancelled() }}
        run: .ci/check-loading "$VERSION"
