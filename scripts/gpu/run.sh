#!/bin/sh
# Runs a pack that `npm run gpu:pack` made, on a host with a GPU, CMake and CUDA's compiler. It needs no Node or network.
#   sh run.sh            both steps
#   sh run.sh build      builds llama-server for this GPU; it needs source.tar.zst only
#   sh run.sh check …    runs scripts/gpu.js, with the arguments that follow
set -eu
cd -- "$(dirname -- "$0")"

build() {
  cmake -E tar xf source.tar.zst
  capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | head -n 1 | tr -d .)
  cmake -S llama.cpp -B peer -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=OFF -DGGML_BACKEND_DL=ON \
    ${capability:+-DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=$capability-real} \
    -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_APP=OFF -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_OPENSSL=OFF
  cmake --build peer --target llama-server --parallel "$(nproc)"
}

unpack() {
  sha256sum --check --quiet SHA256SUMS
  cat part.* >whole.tar.zst
  cmake -E tar xf whole.tar.zst
  mv whole.tar.zst unpacked
  : >unpacked
}

check() {
  [ -e unpacked ] || unpack
  PATH="$PWD/runtime/bin:$PATH" COFFERDAM_HOME="$PWD/home" \
    node app/scripts/gpu.js --model "$PWD/home/models/small.gguf" --peer "$PWD/peer/bin/llama-server" "$@"
}

step=${1:-both}
[ $# -eq 0 ] || shift
case $step in
  build) build ;;
  check) check "$@" ;;
  both) build && check "$@" ;;
  *) echo "error: the steps are build and check." >&2 && exit 2 ;;
esac
