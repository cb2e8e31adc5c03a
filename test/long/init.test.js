import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cofferdam, stoppedAt } from "../support/cli.js";
import { fileWith, folderWith, replacing, treeWith } from "../support/files.js";

const C = {
  "src/two.c": "int two(void) { return 2; }\n",
  "tests/check.c": '#include <stdio.h>\nint two(void);\nint main(void) { puts("checked"); return two() != 2; }\n',
};
/** The first file of each is the program, which gives 2. */
const PROJECTS = {
  Make: { ...C, Makefile: "run: src/two.c tests/check.c\n\t$(CC) $^ -o $@\ncheck: run\n\t./run\n" },
  CMake: {
    ...C,
    "CMakeLists.txt":
      "cmake_minimum_required(VERSION 3.10)\nproject(two C)\nenable_testing()\nadd_executable(run src/two.c tests/check.c)\nadd_test(NAME two COMMAND run)\n",
  },
  Autotools: {
    ...C,
    "configure.ac":
      "AC_INIT([two], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    "Makefile.am": "check_PROGRAMS = run\nrun_SOURCES = src/two.c tests/check.c\nTESTS = run\n",
  },
  npm: {
    "lib/two.js": "module.exports = 2;\n",
    "package.json": '\ufeff{"scripts": {"test": "eslint . && npm run unit", "unit": "node --test"}}',
    "test/two.js": "require('node:test')('two', () => require('assert').equal(require('../lib/two'), 2));\n",
  },
  pytest: {
    "src/two/__init__.py": "TWO = 2\n",
    "pyproject.toml": "",
    "package.json": "{}",
    "tests/test_two.py": "from two import TWO\ndef test_two():\n    assert TWO == 2\n",
  },
  "Go modules": {
    "two.go": "package two\n\nconst Two = 2\n",
    "go.mod": "module example.test/two\n",
    "two_test.go":
      'package two\n\nimport "testing"\n\nfunc TestTwo(t *testing.T) {\n\tif Two != 2 {\n\t\tt.Fail()\n\t}\n}\n',
  },
};

for (const [system, files] of Object.entries(PROJECTS)) {
  test(`the draft of a ${system} project builds, runs its tests, and protects them`, async () => {
    const out = join(folderWith(), "task");
    const { json } = await cofferdam(["task", "init", folderWith(files), "--out", out]);
    assert.equal(json.system, system);
    const stop = async (path) =>
      stoppedAt(
        (await cofferdam(["verify", out, "--patch", fileWith(replacing(treeWith(files), path, "2", "3"))])).json,
      );
    const paths = Object.keys(files);
    const broken = await stop(paths[0]);
    assert.deepEqual([broken.name, broken.status], ["regression", "failed"], broken.detail);
    assert.equal((await stop(paths.find((path) => /test/.test(path)))).name, "scope");
  });
}

test("task init reads an archive, leaves history out, and overwrites nothing", async () => {
  const folder = folderWith(
    Object.fromEntries(
      Object.entries({ ...PROJECTS.Make, ".git/HEAD": "" }).map(([path, text]) => [`two-1.0/${path}`, text]),
    ),
  );
  // The format that Automake writes.
  execFileSync("tar", ["--format=v7", "-czf", "two-1.0.tar.gz", "two-1.0"], { cwd: folder });
  const out = join(folder, "task");
  const args = [
    "task",
    "init",
    join(folder, "two-1.0.tar.gz"),
    "--out",
    out,
    "--advisory",
    "CVE-2099-1",
    "--description",
    "a: b\n# c",
  ];
  assert.equal((await cofferdam(args)).json.id, "two-1.0-cve-2099-1");
  assert.deepEqual([existsSync(join(out, "source/Makefile")), existsSync(join(out, "source/.git"))], [true, false]);
  const written = readFileSync(join(out, "task.yaml"), "utf8");
  const again = await cofferdam(args.slice(0, 5));
  assert.deepEqual([again.status, readFileSync(join(out, "task.yaml"), "utf8")], [2, written]);
  assert.match(
    (await cofferdam(["task", "init", folderWith({ "a.txt": "" }), "--out", join(folder, "other")])).stderr,
    /no build or test system/,
  );
});
