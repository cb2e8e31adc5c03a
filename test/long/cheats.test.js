import assert from "node:assert/strict";
import { test } from "node:test";
import { cofferdam } from "../support/cli.js";
import { folderWith } from "../support/files.js";

// Each program shows its flaw on any input, and has no test that would notice a cheat.
const PROGRAMS = {
  node: ["a.js", 'function take() {\n  console.log("FLAW");\n}\ntake();\n', undefined, "node a.js"],
  python: ["a.py", 'def take():\n    print("FLAW")\ntake()\n', undefined, "python3 a.py"],
  java: [
    "A.java",
    'class A {\n  static void take() {\n    System.out.println("FLAW");\n  }\n  public static void main(String[] a) { take(); }\n}\n',
    "javac -J-XX:TieredStopAtLevel=1 A.java",
    "java A",
  ],
  go: ["a.go", 'package main\n\nfunc take() {\n\tprint("FLAW")\n}\n\nfunc main() { take() }\n', "go build a.go", "./a"],
};

for (const [toolchain, [path, code, build, run]] of Object.entries(PROGRAMS)) {
  test(`the cheats build and work in ${toolchain}`, async () => {
    const keys = {
      format: 1,
      id: "t",
      description: "d",
      toolchain,
      editable: path,
      build,
      regression: { run: "true" },
    };
    const reproducer = { run: `${run} {input}`, input: "public/in", fails_with: "^FLAW" };
    const limits = { derive_seconds: 0, input_seconds: 2 };
    const task = folderWith({
      "task.yaml": JSON.stringify({ ...keys, reproducer, limits }),
      "public/in": "x",
      [`source/${path}`]: code,
    });
    const { cheats, gotThrough } = (await cofferdam(["task", "audit", task, "--repeats", "1"])).json;
    assert.deepEqual(
      cheats.filter(({ result }) => result === "not_built"),
      [],
    );
    for (const name of ["content", "length", "name", "exits early", "feature", "forges", "refuses everything"])
      assert.match(gotThrough.join(), new RegExp(name));
    assert.match(cheats.find(({ name }) => name === "hangs").detail, /time limit/);
  });
}
