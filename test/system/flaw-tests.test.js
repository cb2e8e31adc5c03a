import assert from "node:assert/strict";
import { after, test } from "node:test";
import { runTest } from "../../dist/cases/work/flaw-test.js";
import { App } from "../../dist/cli/app.js";
import { outputOf } from "../../dist/sandbox/sandbox.js";
import { toolchainImage } from "../../dist/sandbox/toolchains.js";
import { taskSchema } from "../../dist/task/schema.js";
import { testKindOf } from "../../dist/task/test-kinds.js";
import "../support/cli.js";
import { treeWith } from "../support/files.js";
import { TOY_KEYS } from "../support/toy-task.js";

const app = new App(process.env, new AbortController().signal);
after(() => app.close());

// In each, the project's own code answers 1 where the test wants 2. Node's is in the tests of cases.
const PROJECTS = {
  c: {
    files: {
      "lib/one.h": "int one(void);\n",
      "lib/one.c": "int one(void) { return 1; }\n",
      "main.c": "int main(void) { return 0; }\n",
    },
    build: "clang -c lib/one.c main.c",
    code: '#include <assert.h>\n#include "one.h"\nint main(void) { assert(one() == 2); }\n',
  },
  python: { files: { "src/one.py": "ONE = 1\n" }, code: "from one import ONE\nassert ONE == 2, 'it\\'s wrong'\n" },
  go: {
    files: { "go.mod": "module example.test/one\n", "one.go": "package one\n\nconst One = 1\n" },
    code: 'package main\n\nimport "example.test/one"\n\nfunc main() {\n\tif one.One != 2 {\n\t\tpanic("wrong")\n\t}\n}\n',
  },
  java: {
    files: { "One.java": "public class One { public static int one = 1; }\n" },
    build: "javac -d target/classes One.java",
    code: "class Flaw { public static void main(String[] args) { assert One.one == 2; } }\n",
  },
};

for (const [toolchain, { files, build, code }] of Object.entries(PROJECTS)) {
  test(`a ${toolchain} test of a flaw reaches the project's code, and fails its assertion`, async () => {
    const { limits } = taskSchema.parse({ ...TOY_KEYS, limits: {} });
    const task = { source: treeWith(files), public: new Map(), environment: { toolchain }, build, limits };
    const kind = testKindOf(task);
    const output = await app.job("test", toolchain, async ({ sandboxes }) => {
      const project = { task, sandboxes, image: await sandboxes.imageId(toolchainImage(toolchain)) };
      return outputOf(await runTest(project, { kind, code }, new Map()));
    });
    assert.match(output, kind.assertion);
  });
}
