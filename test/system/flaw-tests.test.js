import assert from "node:assert/strict";
import { after, test } from "node:test";
import { runTest } from "../../dist/cases/work/flaw-test.js";
import { SourceProjects } from "../../dist/cases/work/projects.js";
import { App } from "../../dist/cli/app.js";
import { outputOf } from "../../dist/sandbox/sandbox.js";
import { testKindOf } from "../../dist/task/test-kinds.js";
import "../support/cli.js";
import { caseStoreAt } from "../support/case-store.js";
import { treeWith } from "../support/files.js";
import { freshHome } from "../support/project.js";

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
    const source = { name: toolchain, dirHash: toolchain, commands: { toolchain, build, test: "true" } };
    const caseStore = caseStoreAt(freshHome());
    const { kind, output } = await app.job("test", toolchain, async ({ sandboxes }) => {
      const { preparations } = caseStore.store;
      const host = {
        home: caseStore.home,
        storedPackages: caseStore.packages,
        upstreams: {},
        sandboxes,
        preparations,
        signal: app.signal,
        say() {},
      };
      const project = await new SourceProjects(host, source, treeWith(files), new Map()).of({ folder: "" }).prepare();
      assert.ok(project.task, project.output);
      const kind = testKindOf(project.task);
      return { kind, output: outputOf(await runTest(project, { kind, code }, new Map())) };
    });
    assert.match(output, kind.assertion);
  });
}
