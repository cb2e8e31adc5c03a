format: 1
id: libyaml
description: LibYAML 0.2.5, to make synthetic tasks from.
toolchain: c
source:
  debian: libyaml_0.2.5.orig.tar.gz
  sha256: fa240dbf262be053f3898006d502d514936c818e422afdcf33921c63bed9bf2e
editable: ["src/*.c"]
build: make -s -f /public/build.mk
regression:
  # Upstream's test of the reader, and its examples, each of which must load. The former leaks.
  run: >
    set -- examples/*.yaml; echo "1..$(($# + 1))";
    ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 build/test-reader >&2 || printf 'not '; echo "ok - test-reader";
    for name; do build/harness $name >&2 || printf 'not '; echo "ok - $name"; done
  report: tap
behaviour:
  run: build/harness {input}
  inputs: oracle/harmless
fuzz:
  target: build/fuzzer
limits:
  fuzz_seconds: 1
