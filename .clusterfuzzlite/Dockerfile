FROM node:24-bookworm-slim AS node

FROM gcr.io/oss-fuzz-base/base-builder-rust
# The image that runs the targets has no Node, so build.sh puts this one beside them.
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY . $SRC/ctxcheck
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/ctxcheck
