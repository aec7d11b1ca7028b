name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # Debian 12's C library is older than the runners', so the programs run on more systems.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, image: "rust:1.95-bookworm" }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, image: "rust:1.95-bookworm" }
          - { os: macos-15-intel, target: x86_64-apple-darwin, image: "" }
          - { os: macos-15, target: aarch64-apple-darwin, image: "" }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.image }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      NAME: ctxcheck-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build
        run: cargo install --locked --no-track --path . --root "$NAME"
      - name: Try the program
        run: |
          test "v$("$NAME/bin/ctxcheck" --version | cut -d' ' -f2)" = "$GITHUB_REF_NAME"
          bash .ci/try-installed "$PWD/$NAME/bin"
      - name: Pack it
        run: |
          cargo xtask pack-npm "$NAME/bin/ctxcheck"
          cp target/npm/*.tgz .
          cp README.md LICENSE-MIT LICENSE-APACHE "$NAME"
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: |
            ${{ env.NAME }}.tar.gz
            ctxcheck-*.tgz
          if-no-files-found: error

  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
      - name: Draft the release, for a person to publish
        run: |
          cp ./*/*.tar.gz .
          sha256sum ./*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes --verify-tag ./*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  npm:
    needs: build
    runs-on: ubuntu-latest
    # npm trusts this workflow in this environment, but only for packages that exist.
    environment: npm
    permissions:
      id-token: write
    steps:
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false
      - uses: actions/download-artifact@v7
      - name: Use a token, if there is one for the first publication
        run: |
          if [ -n "$NPM_TOKEN" ]; then
            registry=$(npm config get registry)
            npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          fi
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
      - name: Publish each platform's program, and then the launcher that depends on them
        run: |
          for archive in ./*/ctxcheck-{linux,darwin}-*.tgz "./x86_64-unknown-linux-gnu/ctxcheck-${GITHUB_REF_NAME#v}.tgz"; do
            npm publish "$archive" --access public
          done
