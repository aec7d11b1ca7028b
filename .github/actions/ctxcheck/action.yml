name: ctxcheck
description: Checks an OpenClaw context-engine plugin, and annotates what it finds.

inputs:
  target:
    description: The plugin's folder, entry file or packed .tgz. Empty if `args` has --exec.
    default: .
  base:
    description: A git revision. With it, the Action runs `ctxcheck diff --base` in place of `ctxcheck run`.
    default: ""
  args:
    description: More arguments for ctxcheck. Quote one that holds a space.
    default: ""
  fail-on:
    description: The least level that fails the job, warning or error. With `base`, change is one too.
    default: warning
  shard:
    description: This job's share of the scenarios, such as 2/4.
    default: 1/1
  upload-sarif:
    description: "Whether to send the findings to code scanning. It needs `security-events: write`."
    default: "false"
  binary:
    description: A ctxcheck to use. The default is to build this revision, and cache it.
    default: ""

outputs:
  verdict:
    description: pass, fail or incomplete. Empty if the run could not start.
    value: ${{ steps.check.outputs.verdict }}
  reports:
    description: The folder with report.json, .xml, .sarif, .html and .md. A diff has no .xml or .sarif.
    value: ${{ steps.check.outputs.reports }}

runs:
  using: composite
  steps:
    - id: source
      if: inputs.binary == ''
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        hash=$(find Cargo.toml Cargo.lock harness releases suites workloads -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "hash=$hash" >> "$GITHUB_OUTPUT"

    - id: cache
      if: inputs.binary == ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/ctxcheck-install
        key: ctxcheck-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}

    - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$rust" --profile minimal --no-self-update
        cargo "+$rust" install --locked --path . --root "$RUNNER_TEMP/ctxcheck-install"

    # Saved now, because a cache that is saved when the job ends is lost with every failing check.
    - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/ctxcheck-install
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - id: check
      shell: bash
      run: node "$GITHUB_ACTION_PATH/check.mjs"
      env:
        CTXCHECK_BINARY: ${{ inputs.binary || format('{0}/ctxcheck-install/bin/ctxcheck', runner.temp) }}
        CTXCHECK_TARGET: ${{ inputs.target }}
        CTXCHECK_BASE: ${{ inputs.base }}
        CTXCHECK_ARGS: ${{ inputs.args }}
        CTXCHECK_FAIL_ON: ${{ inputs.fail-on }}
        CTXCHECK_SHARD: ${{ inputs.shard }}

    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && inputs.base == '' && steps.check.outputs.verdict != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.reports }}/report.sarif
        category: ctxcheck ${{ inputs.target }} ${{ inputs.shard }}
