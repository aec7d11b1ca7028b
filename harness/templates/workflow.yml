# Compares each pull request with its base, and checks the default branch and each tag as a whole.
# It uses the ctxcheck that is among the project's dev dependencies, works with npm, pnpm and yarn,
# and needs no variable or secret.
name: ctxcheck

on:
  push:
  pull_request:

permissions:
  contents: read

env:
  # The plugin's folder, from the top of the repository.
  PLUGIN: "."

jobs:
  ctxcheck:
    if: github.event_name == 'pull_request' || github.ref_type == 'tag' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          # A pull request is checked out as a merge, whose first parent is the base branch.
          fetch-depth: 2
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false

      - name: Install the dependencies
        env:
          # OpenClaw loads a plugin's dependencies from node_modules.
          YARN_NODE_LINKER: node-modules
        run: |
          cd "$PLUGIN"
          # In a workspace, the lock file is in a folder above the plugin's.
          has_lock() { [ -f package-lock.json ] || [ -f pnpm-lock.yaml ] || [ -f yarn.lock ]; }
          until has_lock || [ "$PWD" = "$GITHUB_WORKSPACE" ]; do cd ..; done
          if [ -f pnpm-lock.yaml ]; then corepack enable && pnpm install --frozen-lockfile
          elif [ -f yarn.lock ]; then corepack enable && yarn install --frozen-lockfile
          elif [ -f package-lock.json ]; then npm ci
          else cd "$PLUGIN" && npm install
          fi
          echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
          echo "$GITHUB_WORKSPACE/$PLUGIN/node_modules/.bin" >> "$GITHUB_PATH"

      - name: Build the plugin
        working-directory: ${{ env.PLUGIN }}
        run: npm run build --if-present

      - name: Keep the results of the base
        if: github.event_name == 'pull_request'
        uses: actions/cache@v5
        with:
          path: ${{ github.workspace }}/${{ env.PLUGIN != '.' && format('{0}/', env.PLUGIN) || '' }}.ctxcheck/diff/cache
          key: ctxcheck-diff-${{ github.event.pull_request.base.sha }}

      - name: Check the engine
        working-directory: ${{ env.PLUGIN }}
        run: |
          command -v ctxcheck >/dev/null || { echo "::error::Add ctxcheck to the dev dependencies."; exit 2; }
          check=(run .)
          # The pull request that adds the plugin has nothing to be compared with.
          if [ "$GITHUB_EVENT_NAME" = pull_request ] && git cat-file -e HEAD^:./openclaw.plugin.json; then
            check=(diff --base HEAD^ .)
          fi
          ctxcheck "${check[@]}" --format github --report html=.ctxcheck/report.html --report markdown=.ctxcheck/summary.md

      - name: Write the summary
        if: ${{ !cancelled() }}
        working-directory: ${{ env.PLUGIN }}
        run: if [ -f .ctxcheck/summary.md ]; then cat .ctxcheck/summary.md >> "$GITHUB_STEP_SUMMARY"; fi

      - if: ${{ failure() || github.event_name == 'pull_request' }}
        uses: actions/upload-artifact@v6
        with:
          name: ctxcheck
          include-hidden-files: true
          path: ${{ env.PLUGIN }}/.ctxcheck
