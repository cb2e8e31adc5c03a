format: 1
id: cjson
description: cJSON 1.7.15 with Debian's fixes, to make synthetic tasks from.
toolchain: c
source:
  debian: cjson_1.7.15.orig.tar.gz
  sha256: 5308fd4bd90cef7aa060558514de6a1a4a0819974a26e6ed13973c5f624c24b2
editable: ["cJSON.c", "cJSON_Utils.c"]
build: make -s -f /public/build.mk
regression:
  # Upstream's documents, each of which must print as upstream expects. Its unit tests each compile the library again.
  run: >
    set -- tests/inputs/*.expected; echo "1..$#"; for expected; do name=${expected%.expected};
    if build/harness $name >build/out && cmp -n $(wc -c <$expected) build/out $expected >&2;
    then echo "ok - $name"; else echo "not ok - $name"; fi; done
  report: tap
behaviour:
  run: build/harness {input}
  inputs: oracle/harmless
fuzz:
  target: build/fuzzer
reference:
  debian: cjson_1.7.15-1+deb12u4.debian.tar.xz
  sha256: afd19a970966cf534ff1e9ec077d710a5e7e78eb4ec9b499c8bdc32e55da12cb
  patch:
    - debian/patches/0001-add-null-checkings.patch
    - debian/patches/0002-add-null-check-to-cjson-setvaluestring.patch
    - debian/patches/0001-allocate-memory-for-the-temporary-buffer.patch
    - debian/patches/0002-Fix-heap-buffer-overflow.patch
    - debian/patches/CVE-2025-57052.patch
limits:
  fuzz_seconds: 1
  input_seconds: 2
