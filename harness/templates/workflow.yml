# Checks the context engine on every push and pull request.
#
# Set two repository variables (Settings > Secrets and variables > Actions > Variables):
#   CTXCHECK_REPOSITORY  the owner/name of the repository from which you got ctxcheck
#   CTXCHECK_REF         the tag or commit of it to use; the default is its newest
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
      - if: vars.CTXCHECK_REPOSITORY == ''
        run: |
          echo "::error::Set the repository variable CTXCHECK_REPOSITORY, as the top of this workflow says."
          exit 1

      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Build the plugin
        working-directory: ${{ env.PLUGIN }}
        run: |
          if [ -f package-lock.json ]; then npm ci; else npm install; fi
          npm run build --if-present

      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.CTXCHECK_REPOSITORY }}
          ref: ${{ vars.CTXCHECK_REF }}
          path: .ctxcheck/tool
      - id: ctxcheck
        uses: ./.ctxcheck/tool/.github/actions/ctxcheck
        with:
          target: ${{ env.PLUGIN }}

      - if: ${{ !cancelled() && steps.ctxcheck.outputs.reports != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: ctxcheck
          include-hidden-files: true
          path: |
            ${{ steps.ctxcheck.outputs.reports }}
            .ctxcheck/findings
