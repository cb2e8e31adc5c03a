format: 1
id: md4c
description: MD4C 0.4.8, to make synthetic tasks from.
toolchain: c
source:
  debian: md4c_0.4.8.orig.tar.gz
  sha256: 4a457df853425b6bb6e3457aa1d1a13bccec587a04c38c622b1013a0da41439f
editable: ["src/md4c.c", "src/md4c-html.c"]
build: make -s -f /public/build.mk
regression:
  # Upstream's examples for two extensions, compared but for blanks. Its own runner needs Python.
  run: >
    cat test/strikethrough.txt test/tasklists.txt | awk '/^`+ example/ { to = "build/example-" ++n ".md"; next }
    /^````/ { to = "" } to && /^\.$/ { to = to ".html"; next } to { print >to } END { print "1.." n }';
    for name in build/example-*.md; do
    test "$(build/harness $name | tr -d ' \n')" = "$(tr -d ' \n' <$name.html)" || printf 'not '; echo "ok - $name"; done
  report: tap
behaviour:
  run: build/harness {input}
  inputs: oracle/harmless
fuzz:
  target: build/fuzzer
limits:
  fuzz_seconds: 1
  input_seconds: 2
