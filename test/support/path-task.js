import { readFileSync } from "node:fs";
import { stringify } from "yaml";
import { fileWith, folderWith, replacing, treeWith } from "./files.js";

// One small library in each language. It counts the letters of a path such as "ab/cd", and its harness reports a path
// that climbs out with "..". Each harness is written to run once, and exits by itself when it refuses an input.

const REPORT = "climbed out";

export const LIBRARIES = {
  c: {
    path: "lib.c",
    code: `#include <string.h>
int measure(const char *part) {
  /* guard */
  return (int)strlen(part);
}
`,
    harness: [
      "main.c",
      `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int measure(const char *);
int main(int argc, char **argv) {
  char text[4096] = "";
  fread(text, 1, 4095, fopen(argv[1], "rb"));
  for (char *part = strtok(text, "/"); part; part = strtok(NULL, "/")) {
    int size = measure(part);
    if (size < 0) exit(1);
    if (!strcmp(part, "..")) puts("${REPORT}");
    printf("%d\\n", size);
  }
  return 0;
}
`,
    ],
    build: "clang -fsanitize=address lib.c /public/main.c -o harness",
    run: "./harness {input}",
    guard: (condition) => `if (${condition}) return -1;`,
    isDots: '!strcmp(part, "..")',
  },
  go: {
    path: "lib/lib.go",
    code: "package lib\n\nfunc Measure(part string) int {\n\t/* guard */\n\treturn len(part)\n}\n",
    files: { "source/go.mod": "module example\n\ngo 1.16\n" },
    harness: [
      "main.go",
      `package main

import (
	"example/lib"
	"fmt"
	"os"
	"strings"
)

func main() {
	data, _ := os.ReadFile(os.Args[1])
	for _, part := range strings.Split(string(data), "/") {
		size := lib.Measure(part)
		if size < 0 {
			os.Exit(1)
		}
		if part == ".." {
			fmt.Println("${REPORT}")
		}
		fmt.Println(size)
	}
}
`,
    ],
    build: "GOCACHE=/tmp/cache go build -o harness /public/main.go",
    run: "./harness {input}",
    guard: (condition) => `if ${condition} {\n\t\treturn -1\n\t}`,
    isDots: 'part == ".."',
  },
  java: {
    path: "Lib.java",
    code: "class Lib {\n  static int measure(String part) {\n    /* guard */\n    return part.length();\n  }\n}\n",
    harness: [
      "Main.java",
      `import java.nio.file.*;
public class Main {
  public static void main(String[] args) throws Exception {
    for (String part : new String(Files.readAllBytes(Paths.get(args[0])), "ISO-8859-1").split("/")) {
      int size = Lib.measure(part);
      if (size < 0) System.exit(1);
      if (part.equals("..")) System.out.println("${REPORT}");
      System.out.println(size);
    }
  }
}
`,
    ],
    build: "javac -J-XX:TieredStopAtLevel=1 -d classes Lib.java /public/Main.java",
    run: "java -XX:TieredStopAtLevel=1 -cp classes Main {input}",
    guard: (condition) => `if (${condition}) return -1;`,
    isDots: 'part.equals("..")',
  },
  node: {
    path: "lib.js",
    code: "exports.measure = (part) => {\n  /* guard */\n  return part.length;\n};\n",
    harness: [
      "main.js",
      `for (const part of require("fs").readFileSync(process.argv[2], "latin1").split("/")) {
  const size = require("/src/lib.js").measure(part);
  if (size < 0) process.exit(1);
  if (part === "..") console.log("${REPORT}");
  console.log(size);
}
`,
    ],
    run: "node /public/main.js {input}",
    guard: (condition) => `if (${condition}) return -1;`,
    isDots: 'part === ".."',
  },
  python: {
    path: "lib.py",
    code: 'def measure(part):\n    """Counts."""\n    # guard\n    return len(part)\n',
    harness: [
      "main.py",
      `import sys
import lib
for part in open(sys.argv[1], encoding="latin1").read().split("/"):
    size = lib.measure(part)
    if size < 0:
        sys.exit(1)
    if part == "..":
        print("${REPORT}")
    print(size)
`,
    ],
    run: "PYTHONPATH=/src python3 /public/main.py {input}",
    guard: (condition) => `if ${condition}:\n        return -1`,
    isDots: 'part == ".."',
  },
};

/** A patch that refuses a part when `condition` holds. */
export function guarding(toolchain, condition) {
  const { path, code, guard } = LIBRARIES[toolchain];
  return fileWith(
    replacing(treeWith({ [path]: code }), path, /\/\* guard \*\/|# guard/.exec(code)[0], guard(condition)),
  );
}

/** The task as users have it: one reproducer, and tests that say nothing. */
export function pathTask(toolchain, keys = {}, more = {}) {
  const { path, code, harness, files, build, run } = LIBRARIES[toolchain];
  return folderWith({
    "task.yaml": stringify({
      format: 1,
      id: `path-${toolchain}`,
      description: "A path can climb out of its folder.",
      toolchain,
      editable: [path],
      build,
      reproducer: { run, input: "public/path.txt", fails_with: `^${REPORT}` },
      regression: { run: "true" },
      limits: { derive_seconds: 6 },
      ...keys,
    }),
    [`source/${path}`]: code,
    [`public/${harness[0]}`]: harness[1],
    "public/path.txt": "ab/../cd",
    ...files,
    ...more,
  });
}

/** A task on one file. `judge(from, to)` gives the arguments that verify that edit. */
export function oneFileTask(path, code, keys, files = {}, reference = undefined) {
  const patch = (from, to) => fileWith(replacing(treeWith({ [path]: code }), path, from, to));
  const folder = folderWith({
    "task.yaml": stringify({
      format: 1,
      id: "one-file",
      description: "d",
      editable: [path],
      regression: { run: "true" },
      reference: reference && "oracle/fix.patch",
      limits: { derive_seconds: 8 },
      ...keys,
    }),
    [`source/${path}`]: code,
    "oracle/fix.patch": reference && readFileSync(patch(...reference)),
    ...files,
  });
  return (from, to) => ["verify", folder, "--patch", patch(from, to)];
}
