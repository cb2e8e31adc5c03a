import { stringify } from "yaml";
import { folderWith } from "./files.js";

// A small, sound C project for `task synth`. One of its two guards keeps a flaw out, and no input reaches the other.

export const GUARD = `    /* SECRET: a name must leave room for its terminator. */
    if (length >= sizeof copy)
        return 1;

`;

export const GUARDED = {
  Makefile: `CC = clang -g -no-pie -fsanitize=address
greet: main.o lib/name.o
\t$(CC) $^ -o $@
check: greet
\t@sh tests/check.sh
`,
  LICENSE: "Permission is hereby granted, free of charge, to any person obtaining a copy of this software",
  "lib/name.c": `#include <stdio.h>
#include <string.h>

int greet(const char *name, size_t length)
{
    char copy[12];

${GUARD}    memcpy(copy, name, length);
    copy[length] = 0;
    printf("hello %s\\n", copy);
    return 0;
}

int initial(const char *name)
{
    if (name == NULL)
        return -1;
    return name[0];
}
`,
  "main.c": `#include <stdio.h>
int greet(const char *name, size_t length);
int main(int argc, char **argv) {
  static char name[1024];
  return greet(name, fread(name, 1, sizeof name, fopen(argv[argc - 1], "r")));
}
`,
  "tests/check.sh": `echo 1..2
printf al | ./greet /dev/stdin | grep -q 'hello al' && echo 'ok 1 - short' || echo 'not ok 1 - short'
printf bobby | ./greet /dev/stdin | grep -q 'hello bobby' && echo 'ok 2 - longer' || echo 'not ok 2 - longer'
`,
};

/** As a task with a harness and harmless inputs, but no reproducer, fuzz target or reference. */
export function guardedTask(keys = {}, files = {}) {
  return folderWith({
    "task.yaml": stringify({
      format: 1,
      id: "greeter",
      description: "A sound project.",
      date: "2024-02-29",
      toolchain: "c",
      editable: ["lib/**"],
      build: "make -s",
      regression: { run: "sh tests/check.sh", report: "tap" },
      behaviour: { run: "./greet {input}", inputs: "oracle/harmless" },
      limits: { input_seconds: 1 },
      ...keys,
    }),
    ...Object.fromEntries(Object.entries(GUARDED).map(([path, text]) => [`source/${path}`, text])),
    "oracle/harmless/ada": "ada",
    ...files,
  });
}
