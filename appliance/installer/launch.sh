#!/bin/sh
# Runs this release with its own Node and libraries. Links are resolved, so a command stays in the release that it began in.
release=$(cd -P -- "$(dirname -- "$0")" && pwd)
unset NODE_OPTIONS NODE_PATH
export LD_LIBRARY_PATH="$release/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
[ -e "$release/lib/libcudart.so.12" ] || export COFFERDAM_GPU=off
[ ! -e "$release/lib/gpu-required" ] || export COFFERDAM_GPU="${COFFERDAM_GPU:-required}"
exec "$release/runtime/bin/node" "$release/app/dist/cli/main.js" "$@"
