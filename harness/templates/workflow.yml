# Checks the context engine on every push and pull request, with the ctxcheck that is among the
# project's dev dependencies. It works with npm, pnpm and yarn, and needs no variable or secret.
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
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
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

      - name: Check the engine
        working-directory: ${{ env.PLUGIN }}
        run: |
          command -v ctxcheck >/dev/null || { echo "::error::Add ctxcheck to the dev dependencies."; exit 2; }
          ctxcheck run . --format github --report html=.ctxcheck/report.html --report markdown=.ctxcheck/summary.md

      - name: Write the summary
        if: ${{ !cancelled() }}
        working-directory: ${{ env.PLUGIN }}
        run: if [ -f .ctxcheck/summary.md ]; then cat .ctxcheck/summary.md >> "$GITHUB_STEP_SUMMARY"; fi

      - if: ${{ failure() }}
        uses: actions/upload-artifact@v6
        with:
          name: ctxcheck
          include-hidden-files: true
          path: ${{ env.PLUGIN }}/.ctxcheck
