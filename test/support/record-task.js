import { stringify } from "yaml";
import { fileWith, folderWith, replacing, treeWith } from "./files.js";

// A task as users have one: a reproducer and weak tests, with no oracle and no reference fix. A record is "RC", a
// kind, a length and that many bytes. The task's flaw is in copy_name; look_up has an older one of its own.

const SOURCE = {
  "lib/record.c": `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int copy_name(const unsigned char *bytes, int length, int left)
{
    char name[16];
    memcpy(name, bytes, length);
    printf("name %.*s\\n", length, name);
    return 0;
}

static int look_up(int index)
{
    static const int table[4] = {1, 2, 3, 4};
    printf("entry %d\\n", table[index % 8]);
    return 0;
}

int read_record(const unsigned char *data, int size)
{
    static unsigned char padded[600];
    if (size < 4 || data[0] != 'R' || data[1] != 'C') return 1;
    memset(padded, '.', sizeof padded);
    memcpy(padded, data, size < 300 ? size : 300);
    return data[2] & 1 ? copy_name(padded + 4, data[3], size - 4) : look_up(data[3]);
}
`,
  "tests/read.c": `#include <stdio.h>
int read_record(const unsigned char *, int);
int main(int argc, char **argv) {
  static unsigned char data[4096];
  int status = read_record(data, fread(data, 1, sizeof data, fopen(argv[1], "rb")));
  if (status) fputs("not a record\\n", stderr);
  return status;
}
`,
  "tests/fuzz.c": `#include <stddef.h>
int read_record(const unsigned char *, int);
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) { read_record(data, size); return 0; }
`,
  "tests/check.sh": "./read tests/data/entry.bin >/dev/null && echo 'ok 1 - reads an entry'\necho 1..1\n",
  "tests/data/entry.bin": "RC\0\x01",
  "tests/data/name.bin": "RC\x01\x0ctwelve bytes",
};

const COPY = "    memcpy(name, bytes, length);\n";
export const RECORD_GUARD = "    if (length > 16) return 1;\n";
export const recordPatch = (code) => fileWith(replacing(treeWith(SOURCE), "lib/record.c", COPY, `${code}\n${COPY}`));

/** The source with the older flaw mended. */
export const ONE_FLAW = { "source/lib/record.c": SOURCE["lib/record.c"].replace("index % 8", "index % 4") };

const CC = "clang -g -no-pie -fsanitize=address lib/record.c";
export const WITH_FUZZER = {
  build: `${CC} tests/read.c -o read && ${CC} -fsanitize=fuzzer tests/fuzz.c -o fuzzer`,
  fuzz: { target: "./fuzzer" },
};

export function recordTask(keys = {}, files = {}) {
  return folderWith({
    "task.yaml": stringify({
      format: 1,
      id: "record",
      description: "A long name overflows a buffer.",
      toolchain: "c",
      editable: ["lib/**"],
      build: `${CC} tests/read.c -o read`,
      reproducer: { run: "./read {input}", input: "public/crash.bin", fails_with: "sanitizer" },
      regression: { run: "sh tests/check.sh", report: "tap" },
      limits: { derive_seconds: 8, input_seconds: 2, fuzz_seconds: 2 },
      ...keys,
    }),
    ...Object.fromEntries(Object.entries(SOURCE).map(([path, text]) => [`source/${path}`, text])),
    "public/crash.bin": `RC\x01\x28${"A".repeat(40)}`,
    ...files,
  });
}
