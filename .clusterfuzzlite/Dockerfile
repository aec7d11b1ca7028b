FROM node:24-bookworm-slim AS node

FROM gcr.io/oss-fuzz-base/base-builder-rust
# The image's own Rust is older than `rust-version` in Cargo.toml. RUSTC_BOOTSTRAP lets a stable
# compiler take the sanitizer's flag.
ENV RUSTUP_TOOLCHAIN=1.95.0 RUSTC_BOOTSTRAP=1
RUN rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component rust-src
# The image that runs the targets has no Node, so build.sh puts this one beside them.
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY . $SRC/ctxcheck
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/ctxcheck
