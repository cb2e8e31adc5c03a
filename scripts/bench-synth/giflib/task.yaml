format: 1
id: giflib
description: giflib 5.2.1 with Debian's fixes, to make synthetic tasks from.
toolchain: c
source:
  debian: giflib_5.2.1.orig.tar.gz
  sha256: 31da5562f44c5f15d63340a09a4fd62b48c45620cd302f77a6d9acf0077879bd
editable: ["dgif_lib.c", "egif_lib.c", "gifalloc.c", "gif_hash.c"]
build: make -s -f /public/build.mk
regression:
  # Upstream's rendering test, on its smaller pictures. gif2rgb leaks.
  run: >
    export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0; echo 1..5; for name in fire gifgrid treescap treescap-interlaced x-trans;
    do if build/gif2rgb -1 -o build/out pic/$name.gif >&2 && cmp build/out tests/$name.rgb >&2;
    then echo "ok - $name"; else echo "not ok - $name"; fi; done
  report: tap
behaviour:
  run: build/harness {input}
  inputs: oracle/harmless
fuzz:
  target: build/fuzzer
reference:
  debian: giflib_5.2.1-2.5+deb12u1.debian.tar.xz
  sha256: efa4369de943f7918c2b0b049a125268937ab12039ea6ed01d34ab2125def0df
  patch:
    - debian/patches/CVE-2026-23868.patch
    - debian/patches/CVE-2026-26740.patch
limits:
  fuzz_seconds: 1
  input_seconds: 2
