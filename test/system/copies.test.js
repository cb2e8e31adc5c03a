import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { before, test } from "node:test";
import { stringify } from "yaml";
import { caseStoreAt } from "../support/case-store.js";
import { cofferdam } from "../support/cli.js";
import { affecting, osv } from "../support/feeds.js";
import { replacing, treeWith } from "../support/files.js";
import { advisory, FIXED, FLAWED, freshHome, vendoring, WITH_TASK } from "../support/project.js";

// Vendored copies whose files have other names than the library gives them.

const IN_TABLE = "CVE-2099-0003";

const HEADER = `#ifndef TABLE_H
#define TABLE_H
#define TABLE_VERSION "1.0.0"
#define TABLE_SIZE 4
typedef int table_value;
table_value table_lookup(int position);
int table_length(void);
int table_is_empty(void);
#endif
`;
const READ = "  table_value found_value = table_cells[position];\n";
const GUARD = "  if (position < 0 || position >= TABLE_SIZE) return -1;\n";
const TABLE = `#include "Table.h"
static table_value table_cells[TABLE_SIZE] = {1, 2, 3, 4};
table_value table_lookup(int position) {
${READ}  return found_value;
}
int table_length(void) {
  return TABLE_SIZE;
}
int table_is_empty(void) {
  return table_length() == 0;
}
`;
const OTHER = Array.from({ length: 10 }, (_, at) => `int other_part_${at}(void) { return ${at}; }\n`).join("");

const TASK = {
  "task.yaml": stringify({
    format: 1,
    id: "table",
    advisories: [IN_TABLE],
    description: "table_lookup() reads past its table.",
    toolchain: "c",
    editable: ["Table.c"],
    build: "clang -g -no-pie -fsanitize=address -I. /public/harness.c Table.c -o harness",
    reproducer: {
      run: "./harness {input}",
      input: "public/past",
      fails_with: "sanitizer",
      variants: "oracle/variants",
    },
    regression: { run: "./harness /public/first && echo 'ok 1 - reads'", report: "tap" },
    behaviour: { run: "./harness {input}", inputs: "oracle/benign" },
    reference: "oracle/fix.patch",
    limits: { derive_seconds: 0 },
  }),
  "source/Table.c": TABLE,
  "source/Table.h": HEADER,
  "source/Other.c": OTHER,
  "public/harness.c": `#include <stdio.h>
#include "Table.h"
int main(int count, char **arguments) {
  int position = 0;
  fscanf(fopen(arguments[1], "r"), "%d", &position);
  printf("%d\\n", table_lookup(position));
}
`,
  "public/past": "4",
  "public/first": "0",
  "oracle/variants/further": "5",
  "oracle/benign/last": "3",
  "oracle/fix.patch": replacing(treeWith({ "Table.c": TABLE }), "Table.c", READ, GUARD + READ),
};

const caseStore = caseStoreAt(freshHome());

async function submit(id, name, files) {
  await caseStore.source(name, files);
  const flags = ["--source", name, "--wait", "--model", "none"];
  const { json } = await cofferdam(["case", "submit", id, ...flags], { COFFERDAM_HOME: caseStore.home });
  const { result, patch } = json.cases[0].latest;
  const changed = [...(patch ?? "").matchAll(/^diff --git a\/(\S+)/gm)].map(([, path]) => path);
  return { ...result, changed };
}

function withScript(code) {
  const { "package.json": manifest, "test/run.js": tests } = vendoring();
  return {
    "package.json": manifest,
    "test/run.js": tests,
    "main.js": 'module.exports = require("./lib/paths.js");\n',
    "lib/paths.js": code,
  };
}

before(async () => {
  for (const [name, content] of Object.entries(TASK)) {
    const path = join(caseStore.home, "tasks/table", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
  await caseStore.advise(advisory(WITH_TASK), osv(IN_TABLE, { affected: [affecting("GIT", "table", "1.0.1")] }));
});

test("a renamed script is fixed under its own name", async () => {
  const { verdict, grade, changed } = await submit(WITH_TASK, "script", withScript(FLAWED));
  assert.deepEqual([verdict, grade, changed], ["verified", "A", ["lib/paths.js"]]);
});

test("a renamed script is not verified while a bundle beside it has the flaw too", async () => {
  const others = Array.from({ length: 40 }, (_, at) => `exports.other${at} = ${at};\n`).join("");
  const files = { ...withScript(FLAWED), "lib/bundle.js": others + FLAWED };
  const { verdict, notProved } = await submit(WITH_TASK, "bundled", files);
  assert.equal(verdict, "inconclusive");
  assert.match(notProved[0], /unfixed in lib\/bundle\.js/);
});

test("a renamed script that the reproducer does not break is never verified", async () => {
  const { standing, changed } = await submit(WITH_TASK, "mended", withScript(FIXED));
  assert.deepEqual([standing, changed], ["unknown", []]);
});

test("renamed C files build in the task, with the host's own and generated headers", async () => {
  const includes = '#include "app_config.h"\n#include "util.h"\n#include "cells.h"\nstatic wide unused;\n';
  const { verdict, changed, notProved } = await submit(IN_TABLE, "host", {
    "src/lookup.c": TABLE.replace('#include "Table.h"\n', includes),
    "include/cells.h": HEADER,
    "include/util.h": '#include "types.h"\n',
    "include/types.h": "#ifdef HAVE_STDINT_H\n#include <stdint.h>\ntypedef int64_t wide;\n#endif\n",
    "app_config.h.in": "#undef HAVE_STDINT_H\n#undef HAVE_NO_SUCH_H\n",
  });
  assert.deepEqual([verdict, changed], ["verified", ["src/lookup.c"]]);
  assert.match(notProved.join("\n"), /does not hold app_config\.h/);
});

test("a copy that was taken without the flawed file is cleared, unless that code is in another file", async () => {
  const partial = { "vendor/table/version.h": '#define TABLE_VERSION "1.0.0"\n', "vendor/table/part.c": OTHER };
  const { state, reason } = await submit(IN_TABLE, "partial", partial);
  assert.equal(state, "not_affected");
  assert.match(reason, /The flaw is in Table\.c/);
  const joined = await submit(IN_TABLE, "joined", { ...partial, "all.c": OTHER + TABLE.replace(/\n(?!#)/g, " ") });
  assert.equal(joined.standing, "affected");
});
